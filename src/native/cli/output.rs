//! Where results and remarks go: stdout, a file, stderr.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use terminal_size::terminal_size_of;

use super::baseline;
use super::failure::Failure;
use crate::audit::report::{Format, Style, escape};
use crate::native::files;
use crate::native::files::replace;

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Output {
    /// Write to this file instead of stdout. It is replaced whole, or not at all
    #[arg(long = "output", value_name = "FILE", help_heading = "Output")]
    path: Option<PathBuf>,
}

impl Output {
    pub fn file(&self) -> Option<&Path> {
        self.path.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// Says now, before any work is done, that the file has nowhere to go, or holds tests.
    pub fn check(&self) -> Result<(), Failure> {
        let Some(path) = self.file() else { return Ok(()) };
        if is_tests_file(path) {
            return Err(Failure::about(path, "--output would replace this tests file"));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        match folder {
            _ if path.is_dir() => Err(Failure::about(path, "it is a folder")),
            Some(folder) if !folder.is_dir() => {
                Err(Failure::about(folder, "there is no such folder"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses to write over a file that the command reads.
    pub fn spare(&self, input: &Path) -> Result<(), Failure> {
        let output = self.file().and_then(|path| fs::canonicalize(path).ok());
        if output.is_some() && output == fs::canonicalize(input).ok() {
            return Err(Failure::about(
                input,
                "--output would replace this file, which is an input",
            ));
        }
        Ok(())
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Failure> {
        match self.file() {
            Some(path) => replace(path, bytes).map_err(|error| Failure::about(path, error)),
            None => print(bytes),
        }
    }
}

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ReportArgs {
    /// [default: what the name of --output suggests, or text]
    #[arg(long, help_heading = "Output")]
    format: Option<FormatFlag>,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum FormatFlag {
    Text,
    Json,
    Markdown,
    Html,
    Junit,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

impl ReportArgs {
    /// As [`Output::check`], and a report never takes the place of a baseline.
    pub fn check(&self) -> Result<(), Failure> {
        self.output.check()?;
        match self.output.file().filter(|path| path.is_file() && baseline::read(path).is_ok()) {
            Some(path) => {
                Err(Failure::about(path, "--output would replace this snapshot with a report"))
            }
            None => Ok(()),
        }
    }

    pub fn format(&self) -> Format {
        let extension = self.output.file().and_then(Path::extension).and_then(|it| it.to_str());
        match (self.format, extension) {
            (Some(FormatFlag::Json), _) | (None, Some("json")) => Format::Json,
            (Some(FormatFlag::Markdown), _) | (None, Some("md")) => Format::Markdown,
            (Some(FormatFlag::Html), _) | (None, Some("html")) => Format::Html,
            (Some(FormatFlag::Junit), _) | (None, Some("xml")) => Format::Junit,
            (Some(FormatFlag::Text) | None, _) => Format::Text,
        }
    }

    /// Colour and wrapping are for a terminal, and `NO_COLOR` turns the colour off.
    pub fn style(&self) -> Style {
        if self.output.file().is_some() {
            return Style::default();
        }
        let colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Style {
            colour,
            columns: terminal_size_of(io::stdout()).map(|(width, _)| width.0.into()),
            ..Style::default()
        }
    }
}

/// Also one with a mistake in it, which may be all the more work to write again.
fn is_tests_file(path: &Path) -> bool {
    let Ok(Some(text)) = files::read_text(path) else { return false };
    let text = text.trim_start_matches('\u{feff}').trim_start();
    match serde_json::from_str::<serde_json::Value>(text) {
        // A report has `tests` too.
        Ok(json) => json["tests"].is_array() && json.get("generator").is_none(),
        Err(_) => {
            text.starts_with(['{', '/'])
                && text.contains("\"tests\"")
                && text.contains("\"format\"")
        }
    }
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(bytes: &[u8]) -> Result<(), Failure> {
    let stdout = io::stdout().lock();
    let mut stdout = match stdout.is_terminal() {
        true => AutoStream::always(stdout),
        false => AutoStream::always_ansi(stdout),
    };
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to stdout: {error}").into())
        }
        _ => Ok(()),
    }
}

/// Lines on stderr. They may quote a server.
pub fn tell(text: &str) {
    let _ = writeln!(io::stderr(), "{}", escape::lines(text));
}
