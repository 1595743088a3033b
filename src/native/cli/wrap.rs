//! `mcp-loupe wrap` and `unwrap`: `record` in a host's configuration.

mod program;

use std::path::{Path, PathBuf};

use self::program::Program;
use super::failure::{Exit, Failure};
use super::output;
use crate::audit::phrases::nearest_name;
use crate::audit::report::escape;
use crate::config::placeholder::substitute;
use crate::config::target::Endpoint;
use crate::config::wrap::file::{Action, Edited, Job, Outcome, WrapError};
use crate::native::files;
use crate::secrets::{Keep, Secrets, Sharer, Syntax};

/// Only a suggestion. Each URL entry gets the next.
const FIRST_PORT: usize = 7801;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The host's configuration file. It is replaced whole, or not at all
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Only this entry [default: all]
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
}

pub fn run(action: Action, args: &Args) -> Result<Exit, Failure> {
    let (path, program) = (&*args.config, Program::find()?);
    let old = files::read_text(path).map_err(|cause| Failure::about(path, cause))?;
    let old = old.ok_or_else(|| Failure::about(path, "there is no such file"))?;
    let whole_path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let job = Job {
        action,
        path: &whole_path.to_string_lossy(),
        program: &program.path,
        server: args.server.as_deref(),
    };
    let Edited { text, outcomes, split } = job.run(&old).map_err(|error| refusal(path, &error))?;
    let is_named = outcomes.iter().any(|(_, outcome)| match outcome {
        Outcome::Changed => action == Action::Wrap,
        Outcome::AlreadyWrapped(by) => *by == program.path,
        _ => false,
    });
    let is_copy = is_named && program.put_in_place()?;
    if text != old {
        files::replace_if(path, Some(&old), &text).map_err(|error| Failure::about(path, error))?;
    }
    let mut report = describe(&job, &outcomes);
    if is_copy {
        report += &format!(
            "The host will run a copy of this program, {}, since npx and uvx keep theirs in a cache.\n",
            program.path
        );
    }
    for name in split {
        report += &format!(
            "{}: its \"command\" held the arguments too, and is now split. A host that does not split \
             such a line fails on it with ENOENT. If the server works now, that was the fault: unwrap, \
             and move the arguments to \"args\".\n",
            escape::line(&name)
        );
    }
    report += match text == old {
        true => "The file was not changed.\n",
        false => "Restart the host, so that it reads the file again.\n",
    };
    output::print(escape::lines(&report).as_bytes())?;
    let any = |is_it: fn(&Outcome) -> bool| outcomes.iter().any(|(_, outcome)| is_it(outcome));
    let is_done = match action {
        Action::Wrap => any(|it| matches!(it, Outcome::Changed | Outcome::AlreadyWrapped(_))),
        Action::Unwrap => !any(|it| matches!(it, Outcome::Refused(_))),
    };
    match (is_done, action) {
        (true, _) => Ok(Exit::Fine),
        (false, Action::Wrap) => Err(Failure::about(path, "nothing could be wrapped")),
        (false, Action::Unwrap) => Err(Failure::about(path, "an entry could not be unwrapped")),
    }
}

fn refusal(path: &Path, error: &WrapError) -> Failure {
    match error {
        WrapError::UnknownName(name, known) => {
            Failure::about(path, format!("{error}{}", nearest_name(name, known)))
        }
        _ => Failure::about(path, error),
    }
}

fn describe(job: &Job, outcomes: &[(String, Outcome)]) -> String {
    let verb = if job.action == Action::Wrap { "wrapped" } else { "unwrapped" };
    let (mut report, mut port) = (String::new(), FIRST_PORT);
    for (name, outcome) in outcomes {
        let said = match outcome {
            Outcome::Changed => verb.to_owned(),
            Outcome::AlreadyWrapped(by) if by == job.program => "already wrapped".to_owned(),
            Outcome::AlreadyWrapped(by) => format!(
                "already wrapped, by {}. To use this copy of the program, unwrap it first",
                escape::line(by)
            ),
            Outcome::NotWrapped => "was not wrapped".to_owned(),
            Outcome::Refused(reason) => format!("cannot be {verb}: {}", escape::line(reason)),
            Outcome::Url(endpoint) => {
                port += 1;
                url_advice(endpoint, port - 1)
            }
        };
        report += &format!("{}: {said}\n", escape::line(name));
    }
    report
}

fn url_advice(endpoint: &Endpoint, port: usize) -> String {
    let url = substitute(&endpoint.url, &mut |found| found.default.map(str::to_owned));
    let secrets = Secrets::default();
    let mut sharer = Sharer::new(&secrets, Syntax::Shell, Keep::Only([].into()));
    let shared = sharer.url(&url);
    let url = sharer.write(&shared);
    let command = sharer.command(&format!("mcp-loupe record --port {port}"), &[shared]);
    // The recorder adds the query itself.
    let place = url.split(['?', '#']).next().unwrap_or_default();
    let place = place.split_once("://").map_or(place, |(_, rest)| rest);
    let path = place.find('/').map_or("/", |at| &place[at..]);
    let mut advice = format!(
        "cannot be wrapped: it is a URL, and not a command. To record it, keep this running:\n    \
         {}\n  \
         and give the host this URL in its place:\n    http://127.0.0.1:{port}{}",
        escape::line(&command),
        escape::line(path),
    );
    if url.contains("${") {
        advice += "\n  Fill in each ${…} first: it is a placeholder, or a part that may be secret.";
    }
    advice
}
