//! `mcp-loupe snapshot` and `mcp-loupe diff`.

use std::path::{Path, PathBuf};

use super::connection::ConnectArgs;
use super::failure::{Exit, Failure};
use super::output::{self, Output, ReportArgs};
use super::plan_args::PlanArgs;
use super::progress::Progress;
use super::visit::Visit;
use crate::audit::baseline::diff;
use crate::audit::baseline::snapshot::{self, Snapshot};
use crate::audit::report;
use crate::native::server_args::read_past;

#[derive(clap::Args)]
pub struct SnapshotArgs {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    connect: ConnectArgs,
}

#[derive(clap::Args)]
pub struct DiffArgs {
    #[command(flatten)]
    report: ReportArgs,
    /// The earlier snapshot
    old: PathBuf,
    /// The later one
    new: PathBuf,
}

pub async fn snapshot(args: SnapshotArgs) -> Result<Exit, Failure> {
    args.output.check()?;
    let plan = args.plan.plan();
    let connection = args.connect.only_connection(Some(plan.timeout))?;
    let progress = Progress::new(args.connect.quiet);
    let visit = Visit::to(&connection, plan, &|step| progress.show(step)).await;
    progress.clear();
    let evidence = visit.evidence.as_ref().map_err(Failure::clone)?;
    visit.refusal.clone().map_or(Ok(()), Err)?;
    let snapshot = visit.snapshot().ok_or_else(|| Failure {
        exit: Exit::Findings,
        message: "the server answered the handshake wrongly; `mcp-loupe audit` says how".into(),
    })?;
    // What is missing would compare as unchanged, and might replace a good baseline.
    if let Some(reason) = &evidence.stopped {
        let message = format!("no snapshot was written. {}", visit.secrets.words(reason));
        return Err(Failure { exit: Exit::Findings, message });
    }
    for list in &snapshot.incomplete {
        output::tell(&format!("warning: the list of {list} could not be read whole"));
    }
    args.output.write(snapshot.to_text().as_bytes()).map(|()| Exit::Fine)
}

pub fn diff(args: &DiffArgs) -> Result<Exit, Failure> {
    [&args.old, &args.new].into_iter().try_for_each(|path| args.report.output.spare(path))?;
    let comparison = diff::compare(&read(&args.old)?, &read(&args.new)?);
    let style = args.report.style();
    args.report
        .output
        .write(report::changes(&comparison, args.report.format(), style).as_bytes())?;
    Ok(if comparison.breaks() { Exit::Findings } else { Exit::Fine })
}

pub fn read(path: &Path) -> Result<Snapshot, Failure> {
    let bytes =
        read_past(path, snapshot::MAX_BYTES).map_err(|error| Failure::about(path, error))?;
    Snapshot::read(&bytes).map_err(|error| Failure::about(path, error))
}
