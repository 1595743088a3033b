//! `mcp-loupe load`.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::Duration;

use super::connection::{ConnectArgs, Connection, parse_seconds};
use super::failure::{Exit, Failure};
use super::output::{self, ReportArgs};
use super::progress::Progress;
use super::tests_file::{TestsArgs, TestsFile};
use crate::audit::load::run::{self, Work};
use crate::audit::load::schedule::Pace;
use crate::audit::load::{Load, Stop, Tally};
use crate::audit::plan::Plan;
use crate::audit::report::Format;
use crate::audit::report::load::LoadRecord;
use crate::audit::testing::DEFAULT_FILE;
use crate::audit::verdict::Verdict;
use crate::native::host;
use crate::secrets;
use crate::wire::host::CertificateCheck;

#[derive(clap::Args)]
pub struct Args {
    /// The tests file
    #[arg(long, value_name = "FILE", default_value = DEFAULT_FILE, help_heading = "Tests")]
    file: PathBuf,
    #[command(flatten)]
    tests: TestsArgs,
    #[command(flatten)]
    pace: PaceArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    connect: ConnectArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Load", about = None, long_about = None)]
struct PaceArgs {
    /// The most calls in flight [default: 10, or 100 with --rate]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    concurrency: Option<u16>,
    /// Calls a second, each timed from when it was due [default: as many as are answered]
    #[arg(long, value_name = "N", value_parser = parse_figure)]
    rate: Option<f64>,
    /// How long calls are begun for
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_seconds)]
    duration: Duration,
    /// Fail if the 95th percentile of all calls is over this
    #[arg(long, value_name = "MS", value_parser = parse_figure)]
    max_p95: Option<f64>,
    /// How long to wait for each answer [default: 15]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
}

fn parse_figure(text: &str) -> Result<f64, &'static str> {
    let figure = text.parse().ok().filter(|figure| (0.001..=1e7).contains(figure));
    figure.ok_or("give a number from 0.001 to 10000000")
}

impl PaceArgs {
    fn pace(&self) -> Pace {
        let concurrency = self.concurrency.unwrap_or(if self.rate.is_some() { 100 } else { 10 });
        Pace { concurrency: concurrency.into(), rate: self.rate, duration: self.duration }
    }
}

pub async fn run(args: Args) -> Result<Exit, Failure> {
    args.report.check()?;
    let mut inputs = args.connect.config().into_iter().chain([args.file.as_path()]);
    inputs.try_for_each(|path| args.report.output.spare(path))?;
    let file = args.tests.read(&args.file)?;
    let tests = Vec::from_iter(file.chosen_tests());
    let pace = args.pace.pace();
    if tests.is_empty() {
        return Err(Failure::about(&file.path, "it has no test to repeat"));
    }
    if let Some(test) = tests.iter().find(|it| !it.answers.is_empty() && pace.concurrency > 1) {
        let cause = format!(
            "line {}: the test has \"answers\", and a server's question does not say which of \
             several calls it is for. Add --concurrency 1, or choose other tests with --filter",
            test.line
        );
        return Err(Failure::about(&file.path, cause));
    }
    let timeout = args.pace.timeout.unwrap_or(Plan::default().timeout);
    let connection = args.connect.only_connection(Some(timeout))?;
    file.prepare(&connection);
    let work = Work { tests: &tests, variables: &file.variables, writes: file.writes, pace };
    let (load, failure) = visit(&connection, &file, &work, args.connect.quiet).await;

    let (format, output) = (args.report.format(), &args.report.output);
    if let Some(failure) = &failure {
        failure.tell();
        // Otherwise a report from an earlier run could be left to stand for this one.
        let is_said = format == Format::Text && output.file().is_none();
        if is_said && matches!(load.stop, Some(Stop::Unreached(_))) {
            return Ok(failure.exit);
        }
    }
    let max_p95 = args.pace.max_p95.map(|millis| Duration::from_secs_f64(millis / 1000.0));
    let record = LoadRecord {
        address: secrets::label(&connection.target.address),
        server: connection.client.server(),
        file: file.name(),
        time: connection.client.runtime().now(),
        certificate_check: CertificateCheck::of_flag(args.connect.tls.insecure),
        load: Load { max_p95, ..load },
        secrets: connection.secrets(),
    };
    output.write(record.written(format, args.report.style()).as_bytes())?;
    let verdict = record.load.verdict();
    if let Some(path) = output.file().filter(|_| !args.connect.quiet) {
        output::tell(&format!("{}: {}", verdict.title(), record.grounds()));
        output::tell(&format!("The report is in {}.", path.display()));
    }
    let exit = if verdict == Verdict::Pass { Exit::Fine } else { Exit::Findings };
    Ok(failure.map_or(exit, |failure| failure.exit))
}

/// With the failure that has an exit code of its own.
async fn visit(
    connection: &Connection,
    file: &TestsFile,
    work: &Work<'_>,
    quiet: bool,
) -> (Load, Option<Failure>) {
    let (client, progress) = (&connection.client, Progress::new(quiet));
    progress.show("Connecting");
    if let Err(failure) = connection.connect().await {
        client.close().await;
        let stop = Some(Stop::Unreached(failure.message.clone()));
        return (Load { stop, ..Load::new(work.pace, Tally::new(work.tests)) }, Some(failure));
    }
    file.hear_of_changes(connection).await;
    let busy_before = OnceCell::new();
    let show = |time: Duration, tally: &Tally| {
        busy_before.get_or_init(host::busy_time);
        let (seconds, calls, errors) = (time.as_secs(), tally.calls(), tally.errors());
        progress.show(&format!("{seconds} s, calls: {calls}, errors: {errors}"));
    };
    let mut load = run::run(client, work, &show).await;
    // The host's count is brought up to date between tasks.
    client.runtime().yield_now().await;
    let busy = busy_before.get().map(|before| host::busy_time() - *before);
    load.busy = busy.map(|busy| busy.div_duration_f64(load.elapsed).min(1.0));
    client.close().await;
    let failure = match &load.stop {
        Some(Stop::Lost(error)) => Some(connection.failure(error)),
        _ => None,
    };
    (load, failure.filter(|failure| failure.exit != Exit::Error))
}
