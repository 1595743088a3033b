use crate::audit::rules::prelude::*;
use crate::content::text::Invisible;
use crate::schema::pointer::child;

pub const RULE: Rule = Rule {
    id: "hidden-text",
    severity: Severity::Warning,
    title: "Names and descriptions hide nothing",
    explanation: "A definition or the instructions hold invisible or direction-changing \
        characters. The model reads what a person who reviews the text cannot see, which \
        is how instructions get smuggled in. Joiners and marks that emoji or a script \
        need are allowed.",
    fix: "Delete the characters. They often come from pasted text.",
    needs: ALL_LISTS,
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    let mut report = Vec::new();
    for server in tally.each(&case.evidence.server) {
        for (member, value) in [("instructions", server.instructions()), ("name", server.name())] {
            let pointer = if member == "name" { "" } else { "/instructions" };
            report.extend(
                value
                    .and_then(hidden)
                    .map(|letter| (case.in_greeting(pointer), member.to_owned(), letter)),
            );
        }
    }
    for listed in case.items() {
        if let Some((pointer, letter)) = search(listed.item.json.value()) {
            report.push((listed.at(&pointer), pointer.trim_start_matches('/').to_owned(), letter));
        }
    }
    for (place, member, letter) in report {
        tally.flag(
            place,
            format!("There is a hidden character, U+{:04X}, in its {member}.", u32::from(letter)),
        );
    }
}

pub fn search(value: &Value) -> Option<(String, char)> {
    let within =
        |key: &str, value| search(value).map(|(rest, letter)| (child("", key) + &rest, letter));
    match value {
        Value::String(text) => hidden(text).map(|letter| (String::new(), letter)),
        Value::Array(list) => {
            list.iter().enumerate().find_map(|(at, value)| within(&at.to_string(), value))
        }
        // A pattern may well name control characters.
        Value::Object(map) => {
            map.iter().filter(|(key, _)| *key != "pattern").find_map(|(key, value)| {
                hidden(key).map(|letter| (child("", key), letter)).or_else(|| within(key, value))
            })
        }
        _ => None,
    }
}

fn hidden(text: &str) -> Option<char> {
    let is_right_to_left = |letter| matches!(letter, '\u{590}'..='\u{8FF}');
    let has_right_to_left = !text.is_ascii() && text.chars().any(is_right_to_left);
    let (mut previous, mut flag_tags) = (' ', 0);
    text.chars().find(|&letter| {
        let joins = matches!(previous, '\u{590}'..='\u{1CFF}' | '\u{2190}'..='\u{2BFF}' | '\u{FE0F}' | '\u{1F000}'..='\u{1FAFF}');
        flag_tags = if previous == '🏴' { 7 } else { flag_tags.max(1) - 1 };
        let is_after_ideograph = matches!(previous, '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}');
        previous = letter;
        match Invisible::of(letter) {
            Some(Invisible::Control) => letter != '\r',
            Some(Invisible::Joiner) => !joins,
            Some(Invisible::DirectionMark) => !has_right_to_left,
            Some(Invisible::Tag) => flag_tags == 0,
            // Anywhere else they carry hidden bytes.
            Some(Invisible::VariationSelector) => !is_after_ideograph,
            Some(Invisible::Typographic) | None => false,
        }
    })
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let described = |text: &str| tool(json!({ "name": "a", "description": text }));
    Fixtures {
        failing: vec![
            described("Adds\u{200B}"),
            described("a\u{202E}b"),
            described("Adds\u{E0100}"),
            described("葛\u{E0100}\u{E0101}"),
            described("Adds\u{E0049}"),
            described("查\u{200D}询"),
            described("\u{1b}[8m"),
            parameter(json!({ "description": "\u{FEFF}" })),
        ],
        passing: vec![
            described("查询订单\u{3000}详情\n"),
            described("👩\u{200D}💻 ❤\u{FE0F}"),
            described("葛\u{E0100}城"),
            described("Zeilen\u{AD}umbruch\r\n"),
            described("می\u{200C}خواهم"),
            described("🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}"),
        ],
    }
}
