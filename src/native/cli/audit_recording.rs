//! `mcp-loupe audit --recording`.

use std::path::Path;

use clap::Args;

use super::connection::ConnectArgs;
use super::failure::Failure;
use super::model_args::ModelArgs;
use super::plan_args::PlanArgs;
use super::recording;
use super::tests_file::TestsArgs;
use crate::audit::plan::Plan;
use crate::audit::recording::report;
use crate::audit::report::Record;
use crate::native::host;
use crate::secrets::{Keep, Sharer, Syntax};
use crate::wire::host::CertificateCheck;

/// The flags that reach a server, or ask for what only a running one can show. A variable of the
/// environment is there for other commands, so its flag is not among them.
pub fn live_flags() -> Vec<clap::Id> {
    let command = ConnectArgs::augment_args(clap::Command::new("audit"));
    let command = TestsArgs::augment_args(PlanArgs::augment_args(command));
    let command = ModelArgs::augment_args(command);
    let flags =
        command.get_arguments().filter(|it| it.get_id() != "quiet" && it.get_env().is_none());
    let others = ["tests_file", "jobs", "hosts", "expect", "slow"].map(clap::Id::from);
    flags.map(|flag| flag.get_id().clone()).chain(others).collect()
}

pub fn record(path: &Path, plan: &Plan) -> Result<Record, Failure> {
    let log = recording::read(path)?;
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    let record = Record {
        name: None,
        address: format!("recorded in {name}"),
        time: host::runtime().now(),
        certificate_check: CertificateCheck::Usual,
        report: Ok(report::of(&log, plan)),
        comparison: None,
        tests: None,
    };
    Ok(record.masked(&Sharer::new(&log.secrets, Syntax::Shell, Keep::default()), &[]))
}
