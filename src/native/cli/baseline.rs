//! `mcp-loupe snapshot` and `mcp-loupe diff`.

use std::path::{Path, PathBuf};

use super::connection::ConnectArgs;
use super::failure::{Exit, Failure};
use super::output::{self, Output, ReportArgs};
use super::plan_args::PlanArgs;
use super::progress::Progress;
use super::recording;
use super::visit::Visit;
use crate::audit::baseline::change::Class;
use crate::audit::baseline::diff;
use crate::audit::baseline::snapshot::{self, Snapshot};
use crate::audit::plan::{Controls, Plan};
use crate::audit::recording::impact;
use crate::audit::report::{self, Style, escape};
use crate::audit::verdict::{Thresholds, Verdict};
use crate::native::server_args::read_past;

const MOST_REASONS: usize = 10;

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
    /// The mildest class of change that fails
    #[arg(long, value_name = "CLASS", default_value = "breaking")]
    fail_on_change: FailOnChange,
    /// Say which calls in this recording or exported log each change would break
    #[arg(long, value_name = "FILE")]
    recording: Option<PathBuf>,
    /// The earlier snapshot
    old: PathBuf,
    /// The later one
    new: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FailOnChange {
    Breaking,
    Review,
    Wording,
}

impl FailOnChange {
    pub fn class(self) -> Class {
        match self {
            Self::Breaking => Class::Breaking,
            Self::Review => Class::Review,
            Self::Wording => Class::Wording,
        }
    }
}

pub async fn snapshot(args: SnapshotArgs) -> Result<Exit, Failure> {
    args.output.check()?;
    args.connect.config().iter().try_for_each(|path| args.output.spare(path))?;
    args.plan.files().try_for_each(|path| args.output.spare(path))?;
    let plan = Plan { is_snapshot: true, ..args.plan.plan() };
    let connection = args.connect.only_connection(Some(plan.timeout))?;
    let progress = Progress::new(args.connect.quiet);
    let visit = Visit::to(&connection, plan, &|step| progress.show(step)).await;
    progress.clear();
    let evidence = visit.evidence.as_ref().map_err(Failure::clone)?;
    visit.refusal.clone().map_or(Ok(()), Err)?;
    // What is missing would compare as unchanged, and might replace a good baseline.
    let snapshot = Snapshot::whole(evidence, &visit.secrets).map_err(|reasons| {
        let lines: String = reasons
            .iter()
            .take(MOST_REASONS)
            .map(|it| format!("\n  {}", escape::line(it)))
            .collect();
        let more = reasons.len().saturating_sub(MOST_REASONS);
        let more = if more > 0 { format!("\n  And {more} more.") } else { String::new() };
        let message = format!(
            "no snapshot was written, since it would not be fit for a baseline:{lines}{more}"
        );
        Failure { exit: Exit::Findings, message }
    })?;
    if let Some(Ok(old)) = args.output.file().filter(|path| path.is_file()).map(read) {
        let comparison = diff::compare(&old, &snapshot, Controls::Flags);
        let lost = comparison
            .of_class(Class::Breaking)
            .map(|it| format!("{}: {}", it.subject, it.message));
        let lost =
            lost.chain(comparison.incomplete.iter().chain(&comparison.not_compared).cloned());
        for sentence in lost.take(MOST_REASONS) {
            output::tell(&format!(
                "Against the file that it replaces: {}",
                escape::line(&sentence)
            ));
        }
    }
    args.output.write(snapshot.to_text().as_bytes()).map(|()| Exit::Fine)
}

pub fn diff(args: &DiffArgs) -> Result<Exit, Failure> {
    args.report.check()?;
    let mut inputs = [&args.old, &args.new].into_iter().chain(&args.recording);
    inputs.try_for_each(|path| args.report.output.spare(path))?;
    let (old, new) = (read(&args.old)?, read(&args.new)?);
    let mut comparison = diff::compare(&old, &new, Controls::Flags);
    if let Some(path) = &args.recording {
        impact::add(&mut comparison, &old, &new, &recording::read(path)?);
    }
    let thresholds = Thresholds { change: args.fail_on_change.class(), ..Thresholds::default() };
    let style = Style { thresholds, ..args.report.style() };
    args.report
        .output
        .write(report::changes(&comparison, args.report.format(), style).as_bytes())?;
    let is_pass = Verdict::of_comparison(&comparison, thresholds) == Verdict::Pass;
    Ok(if is_pass { Exit::Fine } else { Exit::Findings })
}

pub fn read(path: &Path) -> Result<Snapshot, Failure> {
    let bytes =
        read_past(path, snapshot::MAX_BYTES).map_err(|error| Failure::about(path, error))?;
    Snapshot::read(&bytes).map_err(|error| Failure::about(path, error))
}
