//! Sorts a command line into our flags and the server's words, which clap cannot do alone.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command, Error};

use super::trailing::may_trail;
use crate::config::command_line::is_url;
use crate::wire::seam::is_token;

/// The id of the positional argument that takes the server's words.
pub const SERVER: &str = "server_words";
const OWN_FLAG: &str = "If it is the server's own, put -- before its command.";

pub struct Sorted {
    pub arguments: Vec<String>,
    /// Sentences for stderr, on flags that went to the server though we have one of that name.
    pub notes: Vec<String>,
}

/// Rewrites the arguments as `PROGRAM [SUBCOMMAND] FLAGS -- SERVER`. It refuses to guess whose a
/// flag is, since a flag that goes astray changes what is checked.
pub fn flags_first(mut program: Command, mut arguments: Vec<String>) -> Result<Sorted, Error> {
    program.build();
    let subcommand = arguments.get(1).and_then(|name| program.find_subcommand(name));
    let command = subcommand.unwrap_or(&program);
    let start = 1 + usize::from(subcommand.is_some());
    if arguments.len() <= start || !command.get_arguments().any(|arg| arg.get_id() == SERVER) {
        return Ok(Sorted { arguments, notes: Vec::new() });
    }
    let mut mixed = arguments.split_off(start);
    let mut server = match mixed.iter().position(|word| word == "--") {
        Some(at) => mixed.drain(at..).skip(1).collect(),
        None => Vec::new(),
    };
    // The official command line also takes `COMMAND ARGS -- FLAGS`.
    let takes_request = flag(command, "--method").is_some();
    let leads_with_server = mixed.first().is_some_and(|word| !word.starts_with('-'));
    if takes_request && leads_with_server && flags_side(&[&mixed, &server]) == 1 {
        std::mem::swap(&mut mixed, &mut server);
    }
    let (ours, theirs) = sort(command, mixed)
        .map_err(|doubt| Error::raw(ErrorKind::ArgumentConflict, doubt + "\n"))?;
    let is_quiet = ours.iter().any(|word| word == "-q" || word == "--quiet");
    let namesakes = theirs.iter().filter(|word| !is_quiet && flag(command, word).is_some());
    let note = |word: &String| {
        format!(
            "{} goes to the server, since it follows its command. If it is Loupe's, move it \
             before the command. {OWN_FLAG}",
            name_of(word)
        )
    };
    let notes = namesakes.map(note).collect();
    Ok(Sorted {
        arguments: [arguments, ours, vec!["--".to_owned()], theirs, server].concat(),
        notes,
    })
}

/// Which side of a `--` has the flags of `call`: the first with `--method`, or else with a flag
/// that implies one.
pub fn flags_side(sides: &[&[String]]) -> usize {
    let side_with = |names: &[&str]| {
        sides.iter().position(|side| side.iter().any(|word| names.contains(&name_of(word))))
    };
    let implied = || side_with(&["--tool-name", "--uri", "--prompt-name"]);
    side_with(&["--method"]).or_else(implied).unwrap_or(0)
}

fn name_of(word: &str) -> &str {
    word.split_once('=').map_or(word, |(name, _)| name)
}

fn sort(command: &Command, mixed: Vec<String>) -> Result<(Vec<String>, Vec<String>), String> {
    let (mut ours, mut theirs) = (Vec::new(), Vec::<String>::new());
    let mut words = mixed.into_iter().peekable();
    let mut after_command = None;
    while let Some(word) = words.next() {
        let in_command =
            theirs.first().is_some_and(|first| !first.contains("://") && !is_url(first));
        let name = name_of(&word).to_owned();
        // Once a flag of ours has ended the server's command, any other may follow.
        let may_be_ours = |name: &str| {
            !in_command || after_command.is_some() || may_trail(command.get_name(), name)
        };
        let Some(arg) = flag(command, &word).filter(|_| may_be_ours(&name)) else {
            if !in_command {
                // Until a command has begun, an unknown flag is a mistake for clap to explain.
                if word.starts_with('-') { &mut ours } else { &mut theirs }.push(word);
            } else if let Some(near) = near_miss(command, &name, &may_be_ours) {
                return Err(format!("{name} is not a flag; did you mean --{near}? {OWN_FLAG}"));
            } else if let Some(ours) = after_command {
                return Err(format!(
                    "{ours} is ambiguous in the middle of the server's command. If it is Loupe's, \
                     move it before the command. {OWN_FLAG}"
                ));
            } else {
                theirs.push(word);
            }
            continue;
        };
        if in_command {
            after_command.get_or_insert(name.clone());
        }
        let value = match arg.get_action().takes_values() && name == word {
            true => words.next_if(|next| flag(command, next).is_none()),
            false => None,
        };
        ours.push(value.map_or(word, |value| format!("{name}={value}")));
        while let Some(value) = words.next_if(|next| is_further_value(arg, next)) {
            ours.push(format!("{name}={value}"));
        }
    }
    Ok((ours, theirs))
}

/// The long flag that a word is but one slip away from.
fn near_miss<'a>(
    command: &'a Command,
    name: &str,
    may_be_ours: &dyn Fn(&str) -> bool,
) -> Option<&'a str> {
    let letters = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let typed = letters(name.strip_prefix("--")?);
    command.get_arguments().filter_map(Arg::get_long).find(|long| {
        // Short words are a letter apart by chance, as `--fork` and `--for` are.
        let slips = usize::from(long.len() > 3);
        strsim::osa_distance(&typed, &letters(long)) <= slips && may_be_ours(&format!("--{long}"))
    })
}

fn flag<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| match word.strip_prefix("--") {
        Some(long) => {
            let name = long.split('=').next().unwrap_or_default();
            arg.get_long() == Some(name)
                || arg.get_all_aliases().is_some_and(|all| all.contains(&name))
        }
        None => arg.get_short().is_some_and(|short| word == format!("-{short}")),
    })
}

/// `--tool-arg a=1 b=2` and `--header "A: 1" "B: 2"`, as the official inspector allows.
fn is_further_value(arg: &Arg, word: &str) -> bool {
    let repeats = matches!(arg.get_action(), ArgAction::Append) && arg.get_long().is_some();
    let separator = match arg.get_value_names().and_then(<[_]>::first).map(|name| name.as_str()) {
        Some("KEY=VALUE") if repeats => "=",
        Some("NAME: VALUE") if repeats => ": ",
        _ => return false,
    };
    let is_key =
        |key: &str| is_token(key) || !key.is_ascii() || key.contains('/') && !key.contains(':');
    !word.starts_with('-') && word.split_once(separator).is_some_and(|(key, _)| is_key(key))
}
