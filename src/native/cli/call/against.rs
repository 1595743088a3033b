//! `call --against`: one request to two servers, and how their answers differ.

use std::rc::Rc;

use serde_json::json;

use super::{Args, Caller};
use crate::audit::report::{self, Format, Style};
use crate::audit::testing::result::{TestOutcome, TestResult, TestRun};
use crate::audit::testing::run::Writes;
use crate::audit::testing::variables::Variables;
use crate::audit::testing::{Test, compare};
use crate::audit::verdict::Verdict;
use crate::native::cli::against::Pair;
use crate::native::cli::failure::{Exit, Failure};
use crate::native::cli::output::TextOrJson;
use crate::native::cli::progress::Progress;
use crate::native::cli::test::Tested;
use crate::native::cli::unattended::Unattended;
use crate::protocol::item::ItemKind;
use crate::secrets::{Keep, Sharer, Syntax};
use crate::wire::json::Json;

pub async fn run(args: &Args, pair: &Pair<'_>) -> Result<Exit, Failure> {
    if args.request.log_level.is_some() {
        return Err("--log-level does not go with --against".into());
    }
    // So that both offer the same.
    pair.both()[1].client.set_answerer(Rc::new(Unattended(json!({ "roots": {} }))));
    let progress = Rc::new(Progress::new(args.connect.quiet));
    let request = &args.request;
    let callers = pair.both().map(|connection| Caller { connection, request, progress: &progress });
    let test = Test::of(request.call(None));
    let tested = compared(&callers, &test, pair).await;
    let tested = tested.unwrap_or_else(|failure| Tested::unreached([&test].into_iter(), failure));
    progress.clear();
    pair.close().await;

    let secrets = pair.secrets();
    let sharer = Sharer::new(&secrets, Syntax::Shell, Keep::default());
    let record = pair.record(&tested, &args.connect).masked(&sharer, &[]);
    let format = if args.format == TextOrJson::Json { Format::Json } else { Format::Text };
    // A report from an earlier run must not be left to stand for this one.
    if tested.was_reached || args.output.file().is_some() {
        args.output.write(report::tests(&record, format, Style::default()).as_bytes())?;
    }
    match tested.failure {
        Some(failure) => Err(failure),
        None if record.verdict() == Verdict::Pass => Ok(Exit::Fine),
        None => Ok(Exit::Findings),
    }
}

async fn compared(
    callers: &[Caller<'_>; 2],
    test: &Test,
    pair: &Pair<'_>,
) -> Result<Tested, Failure> {
    let Caller { connection, request, progress } = callers[0];
    let method = request.call(None).method;
    let is_list = ItemKind::ALL.iter().any(|kind| kind.list_method() == method);
    if method == "initialize" || is_list && !request.wants_one_page() {
        return gathered(callers, test, pair).await;
    }
    pair.connect(progress).await?;
    // Both get the very same arguments, so the first server's schema types them.
    let tool = match connection.client.server().filter(|_| method == "tools/call") {
        Some(server) => callers[0].tool(&server).await,
        None => None,
    };
    let test = Test::of(request.call(tool.as_ref()));
    Ok(pair.compare(&[&test], &Variables::default(), Writes::Allowed, progress).await)
}

/// For what `call` puts together from several answers: the greeting, or every page of a list.
async fn gathered(
    callers: &[Caller<'_>; 2],
    test: &Test,
    pair: &Pair<'_>,
) -> Result<Tested, Failure> {
    let first = Json::from(callers[0].result().await.map_err(|it| pair.about(0, it))?);
    let second = Json::from(callers[1].result().await.map_err(|it| pair.about(1, it))?);
    let mismatches = compare::differences([&first, &first], &second)?.mismatches;
    let outcome = if mismatches.is_empty() { TestOutcome::Passed } else { TestOutcome::Failed };
    let results = vec![TestResult { mismatches, ..TestResult::new(test, outcome, None) }];
    Ok(Tested { run: TestRun { results, ..TestRun::default() }, failure: None, was_reached: true })
}
