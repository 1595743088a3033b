use clap::{CommandFactory, Parser};

use super::*;
use crate::config::command_line::to_arguments;
use crate::config::words::{join, split};

#[derive(Parser)]
#[command(name = "call")]
struct Program {
    #[arg(long)]
    method: String,
    #[arg(long, value_name = "KEY=VALUE")]
    tool_arg: Vec<String>,
    #[arg(long)]
    filter: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
}

fn program(line: &str) -> Result<Program, String> {
    let arguments = split(&format!("program {line}")).unwrap();
    order::flags_first(Program::command(), arguments)
        .and_then(|sorted| Program::try_parse_from(sorted.arguments))
        .map_err(|error| error.to_string())
}

fn named(line: &str) -> Result<String, String> {
    let servers = program(&format!("--method m {line}"))?.server.servers()?;
    let lines: Vec<_> =
        servers.named.iter().map(|it| join(&to_arguments(&it.target.filled()))).collect();
    Ok(lines.join(" | "))
}

#[test]
fn our_flags_may_come_anywhere_before_a_double_dash() {
    for (line, expected) in [
        ("", ""),
        ("-e A=b=c --cwd d node s.js", "-e A=b=c --cwd d -- node s.js"),
        ("npx -y pkg --stdio x -e A= --cwd=d", "-e A= --cwd d -- npx -y pkg --stdio x"),
        ("-- docker run -e A --cwd d -- x", "-- docker run -e A --cwd d -- x"),
        ("node s.js -e A=1 -- --cwd d", "-e A=1 -- node s.js --cwd d"),
        ("--transport stdio 'my dir/s' 'a b'", "-- 'my dir/s' 'a b'"),
        ("node s.js --clean-env", "--clean-env -- node s.js"),
        ("--clean-env node s.js", "--clean-env -- node s.js"),
        ("http://h/sse --transport sse", "--transport sse http://h/sse"),
        (
            "--header 'A: 1' 'B: 2' localhost:1",
            "--header 'A: 1' --header 'B: 2' http://localhost:1",
        ),
        ("--tool-arg a=1 http://h/?b=2", "http://h/?b=2"),
        ("--server-url http://h --protocol-era modern", "--protocol-era modern http://h"),
        ("s --protocol-version 2025-03-26", "--protocol-version 2025-03-26 -- s"),
    ] {
        assert_eq!(named(line).unwrap(), expected);
        assert_eq!(named(expected).unwrap(), expected);
    }
}

#[test]
fn the_official_command_line_may_put_its_flags_after_the_double_dash() {
    let program = program("node s.js --cwd x -- --method m --tool-arg a=1 b=-2").unwrap();
    assert_eq!(program.server.words, ["node", "s.js", "--cwd", "x"]);
    assert_eq!((program.method.as_str(), program.tool_arg.join(" ")), ("m", "a=1 b=-2".into()));
}

#[test]
fn a_flag_that_a_command_gains_stays_the_servers_after_its_command() {
    for (line, words, filter) in [
        ("--method m s --filter a", "s --filter a", None),
        ("s --filter=a --filte -H h --method m", "s --filter=a --filte -H h", None),
        ("--filter a s --filter b --method m", "s --filter b", Some("a")),
        ("s --method m --filter a", "s", Some("a")),
        ("--method m localhost:1 --filter a", "localhost:1", Some("a")),
    ] {
        let program = program(line).unwrap();
        assert_eq!(program.server.words.join(" "), words);
        assert_eq!(program.filter.as_deref(), filter, "{line}");
    }
    let words = split("program s --filter a").unwrap();
    let sorted = order::flags_first(Program::command().name("new"), words).unwrap();
    assert_eq!(sorted.arguments.join(" "), "program --filter=a -- s");
}

#[test]
fn mistakes_are_named() {
    for (line, cause) in [
        ("--cdw d node", "unexpected argument '--cdw'"),
        ("http://h --heder x", "--header"),
        ("docker run -e TOKEN image", "put -- before its command"),
        ("docker run -i -e K=V image", "-e is ambiguous"),
        ("npx -y pkg --cwd d --stdio", "put -- before its command"),
        ("python s.py --tool_arg a=1", "did you mean --tool-arg?"),
        ("python s.py --confgi=b.json", "put -- before its command"),
        ("node s.js --header 'A: 1'", "--header goes with a URL"),
        ("http://h -e A=1", "-e goes with a command"),
        ("http://h --clean-env", "--clean-env goes with a command"),
        ("node --server-url http://h", "name the server once"),
        ("s --protocol-version 2025-01-01", "not a published protocol version"),
        ("s --protocol-version 2025-06-18 --protocol-era modern", "not of the era"),
        ("--server a", "--config"),
        ("--config no-such.json", "no-such.json: "),
    ] {
        let error = named(line).unwrap_err();
        assert!(error.contains(cause), "{line}: {error}");
    }
    assert!(!named("http://h --header 'Bearer hunter2'").unwrap_err().contains("hunter2"));
}

#[test]
fn a_file_gives_its_servers_filled_from_the_environment() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(".vscode/mcp.json");
    std::fs::create_dir(file.parent().unwrap()).unwrap();
    let servers = serde_json::json!({ "servers": {
        "a": { "command": "${env:CARGO_PKG_NAME}", "env": { "A": "1" }, "cwd": "${workspaceFolder}" },
        "b": { "url": "http://h" },
        "off": { "url": "http://off", "disabled": true },
        "asks": { "url": "http://h/${input:loupe-unset}" },
    }});
    std::fs::write(&file, servers.to_string()).unwrap();
    let with = |flags: &str| named(&format!("--config '{}' {flags}", file.display()));
    let first = format!("-e A=2 --cwd {} -- mcp-loupe", folder.path().display());
    assert_eq!(with("-e A=2").unwrap(), format!("{first} | http://h"));
    assert_eq!(with("--server off").unwrap(), "http://off");
    assert!(with("--server asks").unwrap_err().contains("set LOUPE_UNSET in the environment"));
    assert!(with("--server c").unwrap_err().contains("it has: a, b, off, asks"));
}
