//! The dialogs about tests, which may open over any screen.

use futures_channel::oneshot;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::failure::{failure, outcome_badge};
use super::running::{Order, perform};
use super::toolbar::compare_menu;
use crate::audit::testing::draft::Draft;
use crate::audit::testing::result::{TestOutcome, TestResult, TestRun};
use crate::audit::testing::variables::escaped;
use crate::audit::testing::{Request, Test};
use crate::config::call::Call;
use crate::ui::format;
use crate::ui::state::{Connection, use_connection};
use crate::ui::widgets::{Dialog, anew, or_toast};

#[derive(Clone, Copy)]
pub enum Choice {
    Cancel,
    Skip,
    Run,
}

#[derive(Clone)]
enum Open {
    Save(Box<Draft>),
    /// The servers' names, and why each test may change data.
    Writes(String, Vec<TestResult>),
    Comparison(TestRun),
}

#[derive(Clone, Copy, Default)]
struct Dialogs {
    open: RwSignal<Option<Open>>,
    choice: StoredValue<Option<oneshot::Sender<Choice>>>,
}

/// Takes the question away when nobody waits for its answer.
struct Asking(Dialogs);

impl Drop for Asking {
    fn drop(&mut self) {
        self.0.open.try_update(|open| open.take_if(|it| matches!(it, Open::Writes(..))));
    }
}

pub fn save(connection: Connection, draft: Draft) {
    connection.state::<Dialogs>().open.set(Some(Open::Save(draft.into())));
}

pub async fn ask_about_writes(
    connection: Connection,
    servers: String,
    tests: Vec<TestResult>,
) -> Choice {
    let (asking, (choose, chosen)) = (Asking(connection.state()), oneshot::channel());
    asking.0.choice.set_value(Some(choose));
    asking.0.open.set(Some(Open::Writes(servers, tests)));
    chosen.await.unwrap_or(Choice::Cancel)
}

/// The test that makes a draft's call again, and answers the server's questions as the user did.
pub fn repetition(draft: &Draft) -> Option<Test> {
    let Request::Call { method, params } = &draft.request else { return None };
    let answers =
        draft.answers.iter().map(|(method, it)| (method.clone(), escaped(it.to_value()).into()));
    Some(Test { answers: answers.collect(), ..Test::of(Call::new(method, params.to_value())) })
}

/// The buttons beside a result.
pub fn result_actions(connection: Connection, draft: Callback<(), Draft>) -> AnyView {
    let is_comparing = RwSignal::new(false);
    let compare = move |other: Connection| {
        let Some(test) = repetition(&draft.run(())) else { return };
        let compared = Some([connection, other].map(|it| untrack(|| it.distinct_label())));
        let (dialogs, order) =
            (connection.state::<Dialogs>(), Order { against: Some(other), ..Order::default() });
        is_comparing.set(true);
        spawn_local(async move {
            let mut run = TestRun { compared, ..TestRun::default() };
            or_toast(
                perform(connection, &[&test], order, |news| {
                    run.results.extend(news.map(|it| it.1.result))
                })
                .await,
            );
            is_comparing.try_set(false);
            if !run.results.is_empty() {
                dialogs.open.try_set(Some(Open::Comparison(run)));
            }
        });
    };
    view! {
        {compare_menu(connection, is_comparing.into(), Callback::new(compare))}
        <button class="quiet" on:click=move |_| save(connection, draft.run(()))>"Save as test"</button>
    }
    .into_any()
}

#[component]
pub fn TestDialogs() -> impl IntoView {
    let connection = use_connection();
    let dialogs: Dialogs = connection.state();
    let close = Callback::new(move |()| dialogs.open.set(None));
    anew(move || {
        let open = dialogs.open.get();
        untrack(|| match open {
            None => ().into_any(),
            Some(Open::Save(draft)) => super::save::dialog(connection, *draft, close),
            Some(Open::Writes(servers, tests)) => writes(dialogs, &servers, tests),
            Some(Open::Comparison(run)) => comparison(connection, run, close),
        })
    })
}

fn writes(dialogs: Dialogs, servers: &str, tests: Vec<TestResult>) -> AnyView {
    let choose = move |choice| _ = dialogs.choice.write_value().take().map(|it| it.send(choice));
    let title = format!("{} may change data on {servers}", format::plural(tests.len(), "test"));
    let row = |test: TestResult| {
        let reason = format::one_line(&test.reason.unwrap_or_default());
        view! { <li><strong>{format::name(&test.name)}</strong>" "<span class="muted">{reason}</span></li> }
    };
    view! {
        <Dialog title on_close=Callback::new(move |()| choose(Choice::Cancel))>
            <ul class="test-writes" aria-label="Tests that may change data" tabindex="0">
                {tests.into_iter().map(row).collect_view()}
            </ul>
            <div class="dialog-actions">
                <button on:click=move |_| choose(Choice::Cancel)>"Cancel"</button>
                <button autofocus on:click=move |_| choose(Choice::Skip)>"Skip them"</button>
                <button class="danger" on:click=move |_| choose(Choice::Run)>"Run them too"</button>
            </div>
        </Dialog>
    }
    .into_any()
}

fn comparison(connection: Connection, run: TestRun, close: Callback<()>) -> AnyView {
    let result = &run.results[0];
    let (title, [first, second]) =
        (format!("Two servers: {}", format::name(&result.subject)), run.sides());
    let summary = match result.outcome {
        TestOutcome::Passed => format!("{first} and {second} gave the same answer."),
        TestOutcome::Failed => format!("{first} and {second} answered differently."),
        TestOutcome::Skipped => "The answers were not compared.".to_owned(),
    };
    let (badge, details) = (outcome_badge(&run, result.outcome), failure(connection, &run, result));
    view! {
        <Dialog title on_close=close wide=true>
            <p class="row">{badge}{summary}</p>
            {details}
        </Dialog>
    }
    .into_any()
}
