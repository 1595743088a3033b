//! `mcp-loupe test`, and the same work for `audit --tests`.

mod update;

use std::path::PathBuf;
use std::time::Duration;

use self::update::Updates;
use super::against::{AgainstArgs, Pair};
use super::baseline;
use super::connection::{ConnectArgs, Connection, parse_seconds};
use super::failure::{Exit, Failure};
use super::model_args::ModelArgs;
use super::output::{self, ReportArgs};
use super::progress::Progress;
use super::tests_file::{TestsArgs, TestsFile};
use crate::audit::report::{self, Format, TestsRecord};
use crate::audit::testing::expect::Matching;
use crate::audit::testing::result::{TestResult, TestRun};
use crate::audit::testing::run::Runner;
use crate::audit::testing::{DEFAULT_FILE, Test};
use crate::audit::verdict::Verdict;
use crate::native::host;
use crate::secrets::{self, Keep, Sharer, Syntax};
use crate::wire::host::CertificateCheck;

const SCHEMA: &str = include_str!("../../../../static/loupe.tests.schema.json");

#[derive(clap::Args)]
pub struct Args {
    /// The tests file
    #[arg(long, value_name = "FILE", default_value = DEFAULT_FILE, help_heading = "Tests")]
    file: PathBuf,
    #[command(flatten)]
    tests: TestsArgs,
    /// Rewrite the expected values that differ to what the server now answers
    #[arg(long, conflicts_with = "against", help_heading = "Tests")]
    update: bool,
    /// How long to wait for each answer; progress extends it [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = "Tests")]
    timeout: Option<Duration>,
    /// Print the JSON Schema of a tests file, for editors, and run nothing
    #[arg(long, help_heading = "Tests")]
    schema: bool,
    #[command(flatten)]
    model: ModelArgs,
    /// Also ask with the tools and instructions in this snapshot, and compare
    #[arg(long, value_name = "FILE", requires = "model_url", help_heading = "Model")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    against: AgainstArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    connect: ConnectArgs,
}

/// A run that is not masked yet.
pub struct Tested {
    pub run: TestRun,
    /// A server was not reached, or wants authorization.
    pub failure: Option<Failure>,
    pub was_reached: bool,
}

impl Tested {
    pub fn unreached<'a>(tests: impl Iterator<Item = &'a Test>, failure: Failure) -> Self {
        let cause = failure.message.lines().next().unwrap_or_default();
        let reason = format!("It could not be run. {cause}");
        let results = tests.map(|test| TestResult::skipped(test, &reason)).collect();
        let run = TestRun { results, ..TestRun::default() };
        Self { run, failure: Some(failure), was_reached: false }
    }

    pub fn record(&self, connection: &Connection, connect: &ConnectArgs) -> TestsRecord {
        let identity = connection.client.server().and_then(|server| {
            let identity = server.identity();
            let name = identity["name"].as_str().filter(|name| !name.trim().is_empty())?;
            let version = identity["version"].as_str().unwrap_or_default();
            Some(format!("{name} {version}").trim().to_owned())
        });
        let record = TestsRecord::new(
            self.run.clone(),
            connection.name.clone().or(identity),
            secrets::label(&connection.target.address),
            host::runtime().now(),
            CertificateCheck::of_flag(connect.tls.insecure),
        );
        TestsRecord { error: self.failure.as_ref().map(|it| it.message.clone()), ..record }
    }
}

pub async fn run(args: Args) -> Result<Exit, Failure> {
    let output = &args.report.output;
    output.spare(&args.file)?;
    args.connect.config().iter().try_for_each(|path| output.spare(path))?;
    args.report.check()?;
    if args.schema {
        return output.write(SCHEMA.as_bytes()).map(|()| Exit::Fine);
    }
    let mut file = args.tests.read(&args.file)?;
    args.baseline.iter().try_for_each(|path| output.spare(path))?;
    let baseline = args.baseline.as_deref().map(baseline::read).transpose()?;
    file.model = args.model.plan(args.baseline.as_deref().zip(baseline.as_ref()), args.timeout)?;
    let connection = args.connect.only_connection(args.timeout)?;
    let pair = args.against.pair(&connection, &args.connect, args.timeout)?;
    if pair.is_some() && file.model.is_some() {
        return Err(
            "--against asks no model. To compare two releases' definitions, use --baseline.".into(),
        );
    }

    let progress = Progress::new(args.connect.quiet);
    let mut tested = match &pair {
        Some(pair) => compare(pair, &file, &progress).await,
        None => judge(&connection, &file, args.update, &progress).await,
    };
    progress.clear();
    tested.run.file = file.name();
    let record = masked(&tested, &connection, pair.as_ref(), &file, &args);

    let is_for_a_reader = args.report.format() == Format::Text && output.file().is_none();
    let exit = match &tested.failure {
        // Otherwise a report from an earlier run would be left to stand for this one.
        Some(failure) if !tested.was_reached && is_for_a_reader => return Err(failure.clone()),
        Some(failure) => failure.tell(),
        None if record.verdict() == Verdict::Pass => Exit::Fine,
        None => Exit::Findings,
    };
    output.write(report::tests(&record, args.report.format(), args.report.style()).as_bytes())?;
    // A pipeline's log should say why the step failed, even when the report went to a file.
    if let Some(file) = output.file().filter(|_| !args.connect.quiet) {
        output::tell(&format!("{}\nThe report is in {}.", record.summary(), file.display()));
    }
    Ok(exit)
}

/// Connects, runs the chosen tests in order, and leaves.
pub async fn judge(
    connection: &Connection,
    file: &TestsFile,
    may_update: bool,
    progress: &Progress,
) -> Tested {
    file.prepare(connection);
    progress.show("Connecting");
    if let Err(failure) = connection.connect().await {
        connection.client.close().await;
        return Tested::unreached(file.chosen_tests(), failure);
    }
    file.hear_of_changes(connection).await;
    let mut runner = Runner::new(&connection.client, Matching::default());
    let asker = file.model.as_ref().map(|model| model.asker(connection));
    runner.asker = asker.ok_or("It needs a model. Name one with --model-url and --model.");
    let (mut variables, mut updates) = (file.variables.clone(), Updates::default());
    let mut results = Vec::new();
    for test in file.chosen_tests() {
        progress.show(&format!("{}/{} tests", results.len(), file.chosen.len()));
        let before = may_update.then(|| variables.only_for(test));
        let ran = runner.run(test, &mut variables, file.writes).await;
        results.push(match before {
            Some(before) => updates.consider(results.len(), test, ran, before, &runner).await,
            None => ran.result,
        });
    }
    let failure = runner.authorization_error().map(|error| connection.failure(&error));
    updates.write(file, &mut results);
    connection.client.close().await;
    Tested { run: TestRun { results, ..TestRun::default() }, failure, was_reached: true }
}

async fn compare(pair: &Pair<'_>, file: &TestsFile, progress: &Progress) -> Tested {
    pair.both().into_iter().for_each(|connection| file.prepare(connection));
    let tests = Vec::from_iter(file.chosen_tests());
    let tested = match pair.connect(progress).await {
        Ok(()) => {
            for connection in pair.both() {
                file.hear_of_changes(connection).await;
            }
            pair.compare(&tests, &file.variables, file.writes, progress).await
        }
        Err(failure) => Tested::unreached(tests.into_iter(), failure),
    };
    pair.close().await;
    tested
}

fn masked(
    tested: &Tested,
    connection: &Connection,
    pair: Option<&Pair>,
    file: &TestsFile,
    args: &Args,
) -> TestsRecord {
    let (record, secrets) = match pair {
        Some(pair) => (pair.record(tested, &args.connect), pair.secrets()),
        None => (tested.record(connection, &args.connect), connection.secrets()),
    };
    let mut sharer = Sharer::new(&secrets, Syntax::Shell, Keep::default());
    let mut words = args.tests.words(&mut sharer);
    words.extend(file.model.iter().flat_map(|model| model.words(&mut sharer)));
    words.extend(args.timeout.map(|it| format!("--timeout={}", it.as_secs_f64())));
    if let Some(pair) = pair {
        words.extend(args.against.words(pair, &mut sharer));
    }
    words.extend(args.connect.words_for(connection, &mut sharer));
    record.masked(&sharer, &words)
}
