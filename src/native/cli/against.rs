//! `--against`: a second server, which gets the same requests and none of the first's credentials.

use std::time::Duration;

use super::connection::{ConnectArgs, Connection};
use super::failure::Failure;
use super::progress::Progress;
use super::test::Tested;
use crate::audit::report::TestsRecord;
use crate::audit::testing::Test;
use crate::audit::testing::compare::{self, Side};
use crate::audit::testing::expect::Matching;
use crate::audit::testing::result::TestRun;
use crate::audit::testing::run::{Runner, Writes};
use crate::audit::testing::variables::Variables;
use crate::config::command_line::{self, parse_header, parse_pair};
use crate::config::target::Address;
use crate::secrets::{self, Secrets, Sharer};

#[derive(clap::Args)]
#[command(next_help_heading = "A second server", about = None, long_about = None)]
pub struct AgainstArgs {
    /// Compare the answers with this server's: a URL, a quoted command, or an entry of --config
    #[arg(long, value_name = "OTHER")]
    against: Option<String>,
    /// Send it this header. It gets no --header and no sign-in
    #[arg(long, value_name = "NAME: VALUE", requires = "against")]
    against_header: Vec<String>,
    /// Add to its environment. It gets no -e
    #[arg(long, value_name = "KEY=VALUE", requires = "against")]
    against_env: Vec<String>,
}

pub struct Pair<'a> {
    first: &'a Connection,
    second: Connection,
}

impl AgainstArgs {
    /// `None` without `--against`.
    pub fn pair<'a>(
        &self,
        first: &'a Connection,
        connect: &ConnectArgs,
        timeout: Option<Duration>,
    ) -> Result<Option<Pair<'a>>, Failure> {
        let Some(other) = &self.against else { return Ok(None) };
        // Parsed here because clap would echo a bad value, which may be a secret.
        let headers = self.against_header.iter().map(|it| parse_header(it));
        let headers =
            Result::from_iter(headers).map_err(|why| format!("--against-header: {why}"))?;
        let env = self.against_env.iter().map(|it| parse_pair(it));
        let env = Result::from_iter(env).map_err(|why| format!("--against-env: {why}"))?;
        Ok(Some(Pair { first, second: connect.other_connection(other, headers, env, timeout)? }))
    }

    /// The flags that name the second server to another command.
    pub fn words(&self, pair: &Pair, sharer: &mut Sharer) -> Vec<String> {
        let (other, headers, env) = match &pair.second.name {
            Some(name) => {
                let (mut headers, mut env) = (Vec::new(), Vec::new());
                for (name, value) in self.against_header.iter().flat_map(|it| parse_header(it)) {
                    headers.push((name.clone(), sharer.header(&name, &value)));
                }
                for (name, value) in self.against_env.iter().flat_map(|it| parse_pair(it)) {
                    env.push((name.clone(), sharer.variable(&name, &value)));
                }
                (name.clone(), headers, env)
            }
            None => {
                let address = sharer.target(&pair.second.target, &[]).address;
                let other = command_line::to_text(&address);
                match address {
                    Address::Url(endpoint) => (other, endpoint.headers.0, Vec::new()),
                    Address::Command(launch) => (other, Vec::new(), launch.env),
                }
            }
        };
        let mut words = vec!["--against".to_owned(), other];
        for (name, value) in headers {
            words.extend(["--against-header".to_owned(), format!("{name}: {value}")]);
        }
        for (name, value) in env {
            words.extend(["--against-env".to_owned(), format!("{name}={value}")]);
        }
        words
    }
}

impl Pair<'_> {
    pub fn both(&self) -> [&Connection; 2] {
        [self.first, &self.second]
    }

    fn names(&self) -> [String; 2] {
        let name = |it: &Connection| it.name.clone().unwrap_or(secrets::label(&it.target.address));
        match self.both().map(name) {
            [first, second] if first == second => {
                ["the first server", "the second server"].map(str::to_owned)
            }
            names => names,
        }
    }

    /// A failure that says which of the two it is about.
    pub fn about(&self, side: usize, failure: Failure) -> Failure {
        let message = format!("{}: {}", self.names()[side], failure.message);
        Failure { message: self.secrets().mask_excerpt(&message), ..failure }
    }

    pub async fn connect(&self, progress: &Progress) -> Result<(), Failure> {
        progress.show("Connecting");
        for (side, connection) in self.both().into_iter().enumerate() {
            connection.connect().await.map_err(|failure| self.about(side, failure))?;
        }
        Ok(())
    }

    pub async fn close(&self) {
        futures_util::future::join(self.first.client.close(), self.second.client.close()).await;
    }

    pub async fn compare(
        &self,
        tests: &[&Test],
        variables: &Variables,
        writes: Writes,
        progress: &Progress,
    ) -> Tested {
        let names = self.names();
        let mut sides = [0, 1].map(|side| Side {
            name: names[side].clone(),
            runner: Runner::new(&self.both()[side].client, Matching::default()),
            variables: variables.clone(),
        });
        let mut results = Vec::new();
        for test in tests {
            progress.show(&format!("{}/{} compared", results.len(), tests.len()));
            results.push(compare::run(test, &mut sides, writes).await);
        }
        let failure = (0..2).find_map(|side| {
            let error = sides[side].runner.authorization_error()?;
            Some(self.about(side, self.both()[side].failure(&error)))
        });
        Tested { run: TestRun { results, ..TestRun::default() }, failure, was_reached: true }
    }

    /// It is not masked yet.
    pub fn record(&self, tested: &Tested, connect: &ConnectArgs) -> TestsRecord {
        let mut record = tested.record(self.first, connect);
        record.run.compared = Some(self.names());
        record.other_address = Some(secrets::label(&self.second.target.address));
        record
    }

    /// Either server may repeat what the other was given.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = self.first.secrets();
        for it in self.second.secrets().all() {
            secrets.add(&it.name, &it.value, it.kind, it.is_guess);
        }
        secrets
    }
}
