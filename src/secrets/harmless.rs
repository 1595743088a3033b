//! The parts of a command or URL that are plainly harmless. Every other part may be a secret.

use super::names::{hints_at_credential, is_among, last_words};
use super::shapes::{is_wordy, scheme_length};
use crate::config::placeholder;
use crate::config::target::Address;

/// Programs whose first operand is a script, a package or an image.
const RUNNERS: &str = "node nodejs npx npm pnpm pnpx yarn bun bunx deno tsx ts-node python py uv uvx \
    pipx poetry pdm fastmcp mcp java dotnet dnx go cargo ruby bundle php bash sh cmd env wsl docker podman";
const SUBCOMMANDS: &str = "run exec dlx x tool /c";
/// Flags of those programs that take no value, or whose value is the script.
const SWITCHES: &str =
    "-y --yes -i -t -it --rm --init -u -q --quiet --silent -A -m -jar --release --";
/// Flags of theirs that name code to run.
const CODE_FLAGS: &str =
    "--from --with --package --directory --project --import --require --bin --python";
/// Flags of theirs that always take a value.
const VALUE_FLAGS: &str =
    "--env --env-file --volume --mount --name --network --platform --pull --user";
const SCRIPT_ENDINGS: &str = "js mjs cjs ts mts py jar dll csproj go rb php sh";
const PLAIN_WORDS: &str = "true false yes no on off 0 1 none auto stdio http https sse streamable-http \
    streamableHttp mcp serve server start run trace debug info warn warning error development \
    staging production localhost 127.0.0.1 0.0.0.0 json . -";
const PATH_WORDS: &str = " mcp sse api http stream rpc message messages events .well-known oauth oauth2 \
    oauth-protected-resource oauth-authorization-server openid-configuration authorize token register revoke";
/// The last word of a setting's name.
const SETTINGS: &str = "port host transport mode level env format timeout debug verbose region profile \
    lang locale tz version toolsets";
/// The protocol's own, and others that say nothing of the user.
const PLAIN_HEADERS: &str = "accept accept-encoding accept-language \
    content-type origin user-agent last-event-id \
    mcp-protocol-version mcp-method mcp-name";

/// Is given the name and the text of a part that may be secret, and says what takes its place.
pub type Withhold<'a> = &'a mut dyn FnMut(&str, &str) -> String;

/// A word of a fixed list, or a short, plain value under the name of a setting.
pub fn is_setting(name: &str, value: &str, longest: usize) -> bool {
    let is_named = is_among(last_words(name).1, SETTINGS);
    value.is_empty()
        || is_among(value, PLAIN_WORDS)
        || is_named && !hints_at_credential(name) && value.len() <= longest && is_wordy(value)
}

/// A server's program and script, or its origin.
pub fn label(address: &Address) -> String {
    let mut address = address.clone();
    // A default may be a whole URL with its password.
    address
        .texts()
        .for_each(|text| *text = placeholder::substitute(text, &mut |it| Some(it.bare())));
    match &mut address {
        Address::Url(endpoint) => origin(&endpoint.url),
        Address::Command(launch) => {
            let script = arguments(&mut launch.argv, &mut |_, _| String::new());
            let words = launch.argv.first().into_iter().chain(script.map(|at| &launch.argv[at]));
            let short = |word: &'_ String| {
                if word.starts_with('@') { word.clone() } else { file_name(word).to_owned() }
            };
            words.map(short).collect::<Vec<_>>().join(" ")
        }
    }
}

/// What must stay the same for a server's credentials to be meant for it: its origin, or its
/// command up to the script, and the origins among its arguments.
#[cfg(any(test, target_arch = "wasm32"))]
pub fn recipient(address: &Address) -> String {
    let Address::Command(launch) = address else { return label(address) };
    let script = arguments(&mut launch.argv.clone(), &mut |_, _| String::new());
    let last = if is_runner(&launch.argv[0]) { script.unwrap_or(launch.argv.len() - 1) } else { 0 };
    let (start, rest) = launch.argv.split_at(last + 1);
    let origins = rest.iter().filter(|word| word.contains("://")).map(|word| origin(word));
    start.iter().cloned().chain(origins).collect::<Vec<_>>().join(" ")
}

pub fn rewrite(address: &mut Address, withhold: Withhold) {
    match address {
        Address::Url(endpoint) => {
            endpoint.url = rewrite_url(&endpoint.url, withhold);
            endpoint
                .headers
                .0
                .iter_mut()
                .for_each(|(name, text)| *text = rewrite_header(name, text, withhold));
        }
        Address::Command(launch) => {
            launch
                .env
                .iter_mut()
                .for_each(|(name, text)| *text = rewrite_value(name, text, withhold));
            arguments(&mut launch.argv, withhold);
        }
    }
}

pub fn rewrite_header(name: &str, text: &str, withhold: Withhold) -> String {
    match text.split_at(scheme_length(text.as_bytes())) {
        _ if is_among(name, PLAIN_HEADERS) => text.to_owned(),
        (scheme @ "Bearer ", token) => scheme.to_owned() + &withhold("token", token),
        _ => rewrite_value(name, text, withhold),
    }
}

pub fn rewrite_value(name: &str, text: &str, withhold: Withhold) -> String {
    // After an `@`, what looks like the host may be the end of a password.
    let is_clear_url = text.starts_with("http://") || text.starts_with("https://");
    if is_setting(name, text, 7)
        || name.to_ascii_lowercase().ends_with("region") && is_setting(name, text, 14)
    {
        text.to_owned()
    } else if is_clear_url && !text.contains(['@', ' ']) && !hints_at_credential(name) {
        rewrite_url(text, withhold)
    } else {
        withhold(name, text)
    }
}

/// The scheme with its `://`, the authority, and the rest.
fn split_url(text: &str) -> (&str, &str, &str) {
    let (scheme, rest) = text.split_at(text.find("://").map_or(0, |at| at + 3));
    let (authority, rest) = rest.split_at(rest.find(['/', '?', '#', '\\']).unwrap_or(rest.len()));
    (scheme, authority, rest)
}

fn origin(url: &str) -> String {
    let (scheme, authority, _) = split_url(url);
    format!("{scheme}{}", authority.rsplit('@').next().unwrap_or_default())
}

/// Works on the text, since OAuth needs a URL byte for byte.
pub fn rewrite_url(text: &str, withhold: Withhold) -> String {
    let (scheme, authority, rest) = split_url(text);
    let mut kept = match authority.rsplit_once('@') {
        Some((login, host)) => format!("{scheme}{}@{host}", withhold("user_and_password", login)),
        None => format!("{scheme}{authority}"),
    };
    let (rest, fragment) = rest.split_once('#').map_or((rest, None), |(a, b)| (a, Some(b)));
    let (path, query) = rest.split_once('?').map_or((rest, None), |(a, b)| (a, Some(b)));
    let segment = |text: &str| {
        let is_version =
            text.len() <= 3 && text.strip_prefix('v').is_some_and(|it| it.parse::<u8>().is_ok());
        if is_version || is_among(text, PATH_WORDS) {
            text.to_owned()
        } else {
            withhold("path_part", text)
        }
    };
    kept += &path.split('/').map(segment).collect::<Vec<_>>().join("/");
    for (index, pair) in query.into_iter().flat_map(|query| query.split('&')).enumerate() {
        kept.push(if index == 0 { '?' } else { '&' });
        kept += &match named(pair, '=') {
            Some((name, text)) => format!("{name}={}", rewrite_value(name, text, withhold)),
            None => rewrite_value("query", pair, withhold),
        };
    }
    kept + &fragment
        .map(|text| format!("#{}", rewrite_value("fragment", text, withhold)))
        .unwrap_or_default()
}

/// `name=value`, unless the name is the start of something else, as in base64.
fn named(text: &str, separator: char) -> Option<(&str, &str)> {
    let (name, value) = text.split_once(separator)?;
    (is_name(name) && !value.trim_matches('=').is_empty()).then_some((name, value))
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.len() <= 40 && is_wordy(text) && !text.contains(['/', ':', ' '])
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn is_runner(word: &str) -> bool {
    let name = file_name(word).trim_end_matches(".exe").trim_end_matches(".cmd");
    is_among(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'), RUNNERS)
}

/// After one dash, more than a letter may be a value, as in `-pPASSWORD`.
fn is_flag(word: &str) -> bool {
    match word.strip_prefix("--").ok_or(word.strip_prefix('-')) {
        Ok(name) => name.is_empty() || is_name(name),
        Err(Some(name)) => {
            name.len() == 1
                || is_among(word, SWITCHES)
                || is_among(name, SETTINGS)
                || is_among(name, "password token stdio config")
        }
        Err(None) => false,
    }
}

/// A file's path. Code for a shell may end in one too.
fn is_path(word: &str) -> bool {
    !word.contains(['=', ';', '?', '&', '|', '"', '\n'])
        && !word.contains("://")
        && !word.contains(" -")
        && !word.starts_with('-')
}

/// What a word is to a program such as `npx`, `uv` or `docker`.
enum Role {
    /// One of its own words, or code that it loads.
    Own,
    Script,
    Other,
}

/// `flag` stands in front of the word. After an unknown flag, which may have taken the script for
/// its value, `is_sure` is false and only a word that plainly is one counts.
fn role(word: &str, flag: &str, is_sure: bool) -> Role {
    let is_operand = flag.is_empty() || is_among(flag, SWITCHES);
    let is_package = is_path(word) && word.split('@').all(is_wordy) && !word.contains([' ', ',']);
    let names_server = word.starts_with('@') || word.contains("mcp") || word.contains("server");
    let is_folder = is_path(word) && word.contains(['/', '\\']) && !word.contains([':', '@']);
    let ending = file_name(word).rsplit_once('.').map_or("", |(_, ending)| ending);
    if word.is_empty() || hints_at_credential(flag) || is_among(flag, "-c -e --eval") {
        // Docker's `-e NAME` hands a variable on.
        if flag == "-e" && is_name(word) && word.contains('_') { Role::Own } else { Role::Other }
    } else if is_operand && (is_among(word, SUBCOMMANDS) || is_runner(word) && is_wordy(word))
        || is_among(flag, CODE_FLAGS) && !word.contains("://")
    {
        Role::Own
    } else if is_path(word) && is_among(ending, SCRIPT_ENDINGS)
        || is_operand && (is_package && names_server || is_sure && (is_package || is_folder))
    {
        Role::Script
    } else {
        Role::Other
    }
}

/// Returns where the script, package or image stands.
fn arguments(argv: &mut [String], withhold: Withhold) -> Option<usize> {
    let has_script = is_runner(argv.first()?);
    let is_container = is_among(file_name(&argv[0]), "docker podman");
    let (mut script, mut is_sure, mut previous) = (None, true, String::new());
    for (at, word) in argv.iter_mut().enumerate().skip(1) {
        let flag = std::mem::take(&mut previous);
        if is_flag(word) {
            previous.clone_from(word);
            continue;
        }
        match if has_script && script.is_none() { role(word, &flag, is_sure) } else { Role::Other }
        {
            Role::Own => {}
            Role::Script => script = Some(at),
            Role::Other => {
                let takes_value = is_among(&flag, CODE_FLAGS)
                    || is_container && (flag.len() == 2 || is_among(&flag, VALUE_FLAGS));
                is_sure &= takes_value || word.starts_with("--");
                *word = argument(&flag, word, withhold);
            }
        }
    }
    script
}

fn argument(flag: &str, word: &str, withhold: Withhold) -> String {
    let is_header = matches!(flag, "-H" | "--header");
    // As in `sh -c 'A_KEY=x node s.js'`, where the value ends before the word does.
    let is_code = word.contains([' ', ';', '\n']) && is_among(flag, "-c -lc /c --eval")
        || word.contains(' ') && flag.is_empty();
    match named(word, if is_header { ':' } else { '=' }) {
        Some((name, text)) if is_header => {
            let space = if text.starts_with(' ') { " " } else { "" };
            format!("{name}:{space}{}", rewrite_header(name, &text[space.len()..], withhold))
        }
        Some((name, text))
            if is_flag(name)
                || is_among(flag, "-e --env")
                || name.contains('_') && !hints_at_credential(flag) && !is_code =>
        {
            format!("{name}={}", rewrite_value(name.trim_start_matches('-'), text, withhold))
        }
        _ if flag.len() > 2 => rewrite_value(flag.trim_start_matches('-'), word, withhold),
        _ => rewrite_value("argument", word, withhold),
    }
}
