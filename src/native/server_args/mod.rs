//! The flags that name a server, shared by both programs.

mod file;
mod order;
mod other;
#[cfg(test)]
mod tests;
mod trailing;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueEnum;

pub use self::order::flags_side;
use crate::config::command_line::{self, parse_header, parse_pair, parse_url};
use crate::config::entry::{Imported, Skipped};
use crate::config::import;
use crate::config::target::{Address, Endpoint, ProtocolChoice, Target, TransportChoice};
use crate::protocol::revision::{Era, Revision};
use crate::secrets::Sharer;

/// Parses a program's arguments, among which our flags may follow the server's command. When
/// there is nothing to run, it prints the help or the mistake and gives the exit code.
pub fn parse<P: clap::Parser>(arguments: impl Iterator<Item = String>) -> Result<P, ExitCode> {
    let sorted = order::flags_first(P::command(), arguments.collect());
    let parsed = sorted.and_then(|sorted| {
        sorted.notes.iter().for_each(|note| _ = writeln!(io::stderr(), "note: {note}"));
        P::try_parse_from(sorted.arguments)
    });
    parsed.map_err(|error| {
        let _ = error.print();
        ExitCode::from(u8::from(error.use_stderr()))
    })
}

/// The process's own arguments.
pub fn arguments() -> impl Iterator<Item = String> {
    std::env::args_os().map(|argument| argument.to_string_lossy().into_owned())
}

/// A file's bytes, but only one more than a limit, so that its reader can refuse it.
pub fn read_past(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Server", about = None, long_about = None)]
pub struct ServerArgs {
    /// The server's URL, or the command that starts it. Put `--` first if its flags clash with ours
    #[arg(id = order::SERVER, value_name = "URL | COMMAND")]
    words: Vec<String>,
    /// Set an environment variable for the command
    #[arg(short = 'e', value_name = "KEY=VALUE", value_parser = parse_variable)]
    env: Vec<(String, String)>,
    /// Pass on only PATH, HOME and the few other variables that the official SDK clients do
    ///
    /// They are HOME, LOGNAME, PATH, SHELL, TERM and USER. On Windows they are APPDATA, COMSPEC,
    /// HOMEDRIVE, HOMEPATH, LOCALAPPDATA, PATH, PATHEXT, PROCESSOR_ARCHITECTURE, PROGRAMDATA,
    /// PROGRAMFILES, PROGRAMFILES(X86), PROGRAMW6432, SYSTEMDRIVE, SYSTEMROOT, TEMP, USERNAME,
    /// USERPROFILE and WINDIR.
    #[arg(long)]
    clean_env: bool,
    /// The command's working folder
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    cwd: Option<String>,
    /// The server's URL
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    server_url: Option<String>,
    /// [default: auto]
    #[arg(long)]
    transport: Option<TransportFlag>,
    /// Send a header with each HTTP request
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE")]
    headers: Vec<String>,
    /// Take servers from a client's configuration file or a registry's server.json
    ///
    /// A server.json gives an entry for each remote and package. npm packages run with npx, or by
    /// runtimeHint with bunx, pnpx, pnpm or yarn; PyPI with uvx or pipx; NuGet with dnx; OCI with
    /// docker or podman. registryBaseUrl becomes --registry, BUN_CONFIG_REGISTRY, --index-url,
    /// --source or the start of the image's name; pnpx, pnpm and yarn do not get it. Required inputs
    /// become placeholders, and optional ones without a default are left out. A named argument is
    /// passed alone if it is a required boolean, if its value is empty, or if it has no default,
    /// format, valueHint, placeholder, choices or isSecret. Mark it "isRequired": false to leave it
    /// out.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Which of the file's servers
    #[arg(long, value_name = "NAME", requires = "config")]
    server: Option<String>,
    /// Protocol versions up to 2025-11-25 (legacy) or from 2026-07-28 (modern) [default: auto]
    #[arg(long, value_name = "ERA")]
    protocol_era: Option<EraFlag>,
    /// Ask for this protocol version, such as 2025-06-18
    #[arg(long, value_name = "VERSION")]
    protocol_version: Option<Revision>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum TransportFlag {
    Auto,
    #[value(alias = "streamable-http")]
    Http,
    Sse,
    Stdio,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum EraFlag {
    Auto,
    Legacy,
    Modern,
}

fn parse_variable(text: &str) -> Result<(String, String), String> {
    parse_pair(text).map_err(|cause| {
        format!("{cause}; if the -e is the server's own, put -- before its command")
    })
}

#[derive(Clone, Debug, PartialEq)]
pub struct NamedTarget {
    /// Its name in the configuration file.
    pub name: Option<String>,
    pub target: Target,
}

#[derive(Debug, Default)]
pub struct Servers {
    /// Empty when no server was named.
    pub named: Vec<NamedTarget>,
    /// Entries of the file that cannot be used.
    pub skipped: Vec<Skipped>,
    /// Sentences for stderr, on settings that were not carried over.
    pub notes: Vec<String>,
}

impl ServerArgs {
    pub fn config(&self) -> Option<&Path> {
        self.config.as_deref()
    }

    /// The words that name an entry of the file to another command, with the flags that add to it.
    pub fn words_for_entry(&self, name: &str, sharer: &mut Sharer) -> Vec<String> {
        let mut words: Vec<_> =
            self.config.iter().map(|it| format!("--config={}", it.display())).collect();
        words.push(format!("--server={name}"));
        for (name, value) in &self.env {
            words.extend(["-e".to_owned(), format!("{name}={}", sharer.variable(name, value))]);
        }
        for (name, value) in self.headers.iter().flat_map(|header| parse_header(header)) {
            words.extend([
                "--header".to_owned(),
                format!("{name}: {}", sharer.header(&name, &value)),
            ]);
        }
        words.extend(self.cwd.iter().map(|folder| format!("--cwd={folder}")));
        words.extend(self.clean_env.then(|| "--clean-env".to_owned()));
        words
    }

    /// The one server that is named, or every server of a file that is given without `--server`.
    pub fn servers(&self) -> Result<Servers, String> {
        let address = match (&self.config, &self.server_url, self.words.as_slice()) {
            (None, None, []) => return Ok(Servers::default()),
            (Some(path), None, []) => return self.servers_in(path),
            (None, Some(url), []) => {
                Address::Url(Endpoint { url: url.clone(), ..Default::default() })
            }
            (None, None, words) => {
                command_line::from_words(words.to_vec()).map_err(|error| error.to_string())?
            }
            _ => {
                return Err(
                    "name the server once: by URL, command, --server-url or --config".into()
                );
            }
        };
        self.check_flags_suit(&address)?;
        let named = NamedTarget { name: None, target: self.with_flags(address.into())? };
        Ok(Servers { named: vec![named], ..Servers::default() })
    }

    fn servers_in(&self, path: &Path) -> Result<Servers, String> {
        let in_file = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
        let bytes = read_past(path, import::MAX_BYTES).map_err(|error| in_file(&error))?;
        let whole_path = std::path::absolute(path).map_err(|error| in_file(&error))?;
        let mut imported =
            import::read(&bytes, &whole_path.to_string_lossy()).map_err(|error| in_file(&error))?;
        if let Some(name) = &self.server {
            keep_only(&mut imported, name).map_err(|cause| in_file(&cause))?;
        }
        let mut servers = Servers { skipped: imported.skipped, ..Servers::default() };
        for mut entry in imported.entries {
            if entry.disabled && self.server.is_none() {
                servers.notes.push(format!("{} is disabled in the file", entry.name));
                continue;
            }
            let completed = file::completed(&mut entry, &whole_path, self.clean_env);
            servers.notes.extend(entry.notes.iter().map(|note| format!("{}: {note}", entry.name)));
            match completed {
                Ok(target) => {
                    let target = self.with_flags(target)?;
                    servers.named.push(NamedTarget { name: Some(entry.name), target });
                }
                Err(reason) => servers.skipped.push(Skipped { name: entry.name, reason }),
            }
        }
        if servers.named.is_empty() {
            let reasons = servers.skipped.iter().map(|it| format!("{}: {}", it.name, it.reason));
            let reasons: Vec<_> = reasons.chain(servers.notes).collect();
            return Err(in_file(&reasons.join("; ")));
        }
        if let ([only], Some(_)) = (servers.named.as_slice(), &self.server) {
            self.check_flags_suit(&only.target.address)?;
        }
        Ok(servers)
    }

    fn check_flags_suit(&self, address: &Address) -> Result<(), String> {
        use TransportFlag::{Http, Sse, Stdio};
        let (flag, suits) = match address {
            Address::Url(_) if !self.env.is_empty() => ("-e", "command"),
            Address::Url(_) if self.clean_env => ("--clean-env", "command"),
            Address::Url(_) if self.cwd.is_some() => ("--cwd", "command"),
            Address::Url(_) if self.transport == Some(Stdio) => ("--transport stdio", "command"),
            Address::Command(_) if !self.headers.is_empty() => ("--header", "URL"),
            Address::Command(_) if matches!(self.transport, Some(Http | Sse)) => {
                ("--transport http or sse", "URL")
            }
            _ => return Ok(()),
        };
        Err(format!("{flag} goes with a {suits}; flags that are the server's own go after --"))
    }

    /// Flags win over what a file says.
    fn with_flags(&self, mut target: Target) -> Result<Target, String> {
        match &mut target.address {
            Address::Command(launch) => {
                launch.env.retain(|(name, _)| self.env.iter().all(|(given, _)| given != name));
                launch.env.extend(self.env.iter().cloned());
                launch.cwd = self.cwd.clone().or(launch.cwd.take());
                launch.clean_env |= self.clean_env;
            }
            Address::Url(endpoint) => {
                // Parsed here because clap would echo a bad value, which may be a secret.
                for header in &self.headers {
                    let (name, value) =
                        parse_header(header).map_err(|why| format!("--header: {why}"))?;
                    endpoint.headers.set(&name, value);
                }
                endpoint.transport = match self.transport {
                    Some(TransportFlag::Auto) => TransportChoice::Auto,
                    Some(TransportFlag::Http) => TransportChoice::Http,
                    Some(TransportFlag::Sse) => TransportChoice::Sse,
                    Some(TransportFlag::Stdio) | None => endpoint.transport,
                };
            }
        }
        target.protocol = self.protocol()?.unwrap_or(target.protocol);
        Ok(target)
    }

    fn protocol(&self) -> Result<Option<ProtocolChoice>, String> {
        let by_era = self.protocol_era.map(|flag| match flag {
            EraFlag::Auto => ProtocolChoice::Auto,
            EraFlag::Legacy => ProtocolChoice::Era(Era::Legacy),
            EraFlag::Modern => ProtocolChoice::Era(Era::Modern),
        });
        match (self.protocol_version, by_era) {
            (Some(revision), Some(ProtocolChoice::Era(era))) if revision.era() != era => {
                Err(format!("{revision} is not of the era that --protocol-era names"))
            }
            (revision, _) => Ok(revision.map(ProtocolChoice::Revision).or(by_era)),
        }
    }
}

fn keep_only(imported: &mut Imported, name: &str) -> Result<(), String> {
    let names = imported.entries.iter().map(|entry| entry.name.as_str());
    let names = names.collect::<Vec<_>>().join(", ");
    imported.entries.retain(|entry| entry.name == name);
    imported.skipped.retain(|skipped| skipped.name == name);
    if *imported == Imported::default() {
        return Err(format!("no server is called {name}; it has: {names}"));
    }
    Ok(())
}
