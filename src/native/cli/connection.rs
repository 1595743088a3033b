//! From the flags that name servers to connected clients, and from their errors to exit codes.

use std::rc::Rc;
use std::time::Duration;

use super::failure::{Exit, Failure};
use super::output;
use super::trace::Trace;
use crate::client::diagnosis::{Cause, diagnose};
use crate::client::{Client, Error, Options};
use crate::config::command_line;
use crate::config::entry::Skipped;
use crate::config::target::{Address, Target};
use crate::log::store::SharedLog;
use crate::native::host;
use crate::native::server_args::{NamedTarget, ServerArgs};
use crate::native::sign_in::SignInArgs;
use crate::native::tls_args::{INSECURE, TlsArgs};
use crate::oauth::Account;
use crate::protocol::server::Server;
use crate::secrets::{MaskLevel, Secrets, Sharer};

const SIGN_IN: &str =
    "A key or token goes in --header. For OAuth, add --sign-in or --client-credentials.";
const AGAINST_HEADER: &str = "Add an Authorization --against-header.";
const REPLICAS: &str = "It may run as several replicas that each keep sessions in memory.";

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct ConnectArgs {
    /// Leave out progress and remarks
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,
    /// Print the traffic on stderr, with secrets masked. Put it before a server's command
    #[arg(long, help_heading = "Output")]
    pub verbose: bool,
    /// How long the server may take to start and answer; 0 is no limit [default: the timeout of a
    /// request, and at least 60000 for a command]
    #[arg(long, value_name = "MS", help_heading = "Server")]
    connect_timeout: Option<u32>,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    pub tls: TlsArgs,
    #[command(flatten)]
    sign_in: SignInArgs,
}

/// A client for one server. Nothing is started until it connects.
pub struct Connection {
    /// Its name in the configuration file.
    pub name: Option<String>,
    /// With its placeholders, which the client's has lost.
    pub target: Target,
    pub client: Client,
    /// Only if a sign-in was asked for.
    account: Option<Rc<Account>>,
    /// What to do if it wants a token and there is no account.
    advice: &'static str,
    /// Only with `--verbose`.
    _trace: Option<Trace>,
}

impl ConnectArgs {
    /// At least one server, and the entries of the file that cannot be used.
    pub fn connections(
        &self,
        timeout: Option<Duration>,
    ) -> Result<(Vec<Connection>, Vec<Skipped>), Failure> {
        let servers = self.server.servers()?;
        if servers.named.is_empty() {
            return Err("name a server: a URL, the command that starts it, or --config FILE".into());
        }
        for Skipped { name, reason } in &servers.skipped {
            output::tell(&format!("warning: skipped {name}: {reason}"));
        }
        servers.notes.iter().filter(|_| !self.quiet).for_each(|note| output::tell(note));
        self.tls.apply()?;
        if self.tls.insecure {
            output::tell(INSECURE);
        }
        let sign_in = self.sign_in.prepare(servers.named.len())?;
        let is_one = servers.named.len() == 1;
        let connection = |NamedTarget { name, target }: NamedTarget| {
            let client = self.client(&target, timeout);
            let label = name.as_deref().filter(|_| !is_one);
            let _trace = self.verbose.then(|| Trace::start(client.log(), label));
            let account = sign_in.install(&client);
            Connection { name, target, account, client, advice: SIGN_IN, _trace }
        };
        Ok((servers.named.into_iter().map(connection).collect(), servers.skipped))
    }

    pub fn only_connection(&self, timeout: Option<Duration>) -> Result<Connection, Failure> {
        let (connections, _) = self.connections(timeout)?;
        <[_; 1]>::try_from(connections).map(|[only]| only).map_err(|all| {
            let names: Vec<_> = all.into_iter().filter_map(|it| it.name).collect();
            format!("choose one of the file's servers with --server: {}", names.join(", ")).into()
        })
    }

    /// The second server of a comparison. It gets only these headers and variables, and no sign-in.
    pub fn other_connection(
        &self,
        other: &str,
        headers: Vec<(String, String)>,
        env: Vec<(String, String)>,
        timeout: Option<Duration>,
    ) -> Result<Connection, Failure> {
        let NamedTarget { name, target } = self.server.other(other, headers, env)?;
        let client = self.client(&target, timeout);
        let _trace = self.verbose.then(|| Trace::start(client.log(), Some("second")));
        Ok(Connection { name, target, client, account: None, advice: AGAINST_HEADER, _trace })
    }

    fn client(&self, target: &Target, timeout: Option<Duration>) -> Client {
        let (options, log) = (self.options(&target.address, timeout), SharedLog::default());
        if matches!(target.address, Address::Command(_)) {
            let secrets = &mut log.borrow_mut().secrets;
            host::inherited_credentials()
                .iter()
                .for_each(|(name, value)| secrets.add_given(name, value));
        }
        Client::new(host::runtime(), host::io(), target.clone(), options, log)
    }

    pub fn config(&self) -> Option<&std::path::Path> {
        self.server.config()
    }

    /// The words that name a connection's server to another command.
    pub fn words_for(&self, connection: &Connection, sharer: &mut Sharer) -> Vec<String> {
        let server = match &connection.name {
            Some(name) => self.server.words_for_entry(name, sharer),
            None => command_line::to_arguments(&sharer.target(&connection.target, &[])),
        };
        [self.tls.words(), self.sign_in.words(sharer), server].concat()
    }

    fn options(&self, address: &Address, timeout: Option<Duration>) -> Options {
        let usual = Options::default();
        let timeout = timeout.unwrap_or(usual.timeout);
        let connect_timeout = match (self.connect_timeout, address) {
            (Some(0), _) => Duration::from_millis(u32::MAX.into()),
            (Some(millis), _) => Duration::from_millis(millis.into()),
            // `npx` and `uvx` may have to download the server first.
            (None, Address::Command(_)) => timeout.max(usual.timeout),
            (None, Address::Url(_)) => timeout,
        };
        Options { timeout, connect_timeout, longest: usual.longest.max(timeout) }
    }
}

impl Connection {
    /// The credentials known so far.
    pub fn secrets(&self) -> Secrets {
        self.client.log().borrow().secrets.clone()
    }

    pub async fn connect(&self) -> Result<Server, Failure> {
        match self.client.connect().await {
            Ok(server) => Ok(server),
            Err(error) => Err(self.unreached(&error).await),
        }
    }

    /// Why there is no session.
    pub async fn unreached(&self, error: &Error) -> Failure {
        if let Error::Usage(mistake) = error {
            return mistake.as_str().into();
        }
        let broken_flow = self.account.as_ref().and_then(|account| account.failure());
        let diagnosis = diagnose(&self.client, error, None, broken_flow.as_ref()).await;
        let mut message = diagnosis.to_string().trim_end().to_owned();
        let wants_token = matches!(diagnosis.cause, Cause::Unauthorized | Cause::Forbidden);
        if wants_token && self.account.is_none() {
            message += &format!("\n\n{}", self.advice);
        }
        Failure { exit: if wants_token { Exit::Unauthorized } else { Exit::Unreachable }, message }
    }

    /// Why a request of a session failed.
    pub fn failure(&self, error: &Error) -> Failure {
        let exit = match error {
            _ if error.wants_authorization() => return self.unauthorized(&error.to_string()),
            Error::Exited { .. } | Error::Route(_) => Exit::Unreachable,
            // No session of a command is old enough to expire.
            Error::SessionExpired => return format!("{error} {REPLICAS}").into(),
            _ => Exit::Error,
        };
        Failure {
            exit,
            message: self.secrets().mask(error.to_string().trim_end(), MaskLevel::Guessed),
        }
    }

    /// Follows what the server refused with what to do, or with where the sign-in broke.
    pub fn unauthorized(&self, refusal: &str) -> Failure {
        let next = match self.account.as_ref().map(|account| account.failure()) {
            None => self.advice.to_owned(),
            Some(None) => "It does not accept the token that the sign-in gave.".to_owned(),
            Some(Some(failure)) => format!("The sign-in stopped: {failure}"),
        };
        let message =
            self.secrets().mask(&format!("{}\n{next}", refusal.trim_end()), MaskLevel::Guessed);
        Failure { exit: Exit::Unauthorized, message }
    }
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e7).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give a number of seconds above 0, such as 30 or 0.5")
}
