//! What the panel's buttons do.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::jobs;
use super::last_session::{self, LastSession};
use super::shelf::{self, Saved};
use crate::audit::baseline::snapshot::SnapshotError;
use crate::ui::audit::AuditState;
use crate::ui::format::file_stem;
use crate::ui::state::Connection;
use crate::ui::widgets::{Tone, confirm, download, toast};
use crate::web::host::runtime;
use crate::worker::baseline::{Keep, Named};

const POLL: Duration = Duration::from_millis(50);

pub enum Action {
    Save,
    Download,
    DownloadSaved(Saved),
    Delete(Saved),
    Compare(Baseline),
}

/// What the server is compared with.
pub enum Baseline {
    File(String, Vec<u8>),
    Saved(Saved),
    LastSession,
    Server(Connection),
}

/// It belongs to the connection, so work goes on while another tab is shown.
#[derive(Clone, Copy, Default)]
pub struct Panel {
    pub busy: RwSignal<bool>,
    pub problem: RwSignal<Option<String>>,
    /// What the comparison on show is with.
    pub baseline_name: RwSignal<String>,
    pub saved: RwSignal<Vec<Saved>>,
}

impl Panel {
    pub fn list_saved(self) {
        spawn_local(async move { _ = self.saved.try_set(shelf::list().await) });
    }

    pub fn act(self, connection: Connection, action: Action) {
        self.problem.set(None);
        // Deleting asks first, and the dialog gives the focus back only to an enabled button.
        self.busy.set(!matches!(action, Action::Delete(_)));
        let work: LocalBoxFuture<_> = Box::pin(self.perform(connection, action));
        spawn_local(async move {
            self.problem.try_set(work.await.err());
            self.busy.try_set(false);
        });
    }

    async fn perform(self, connection: Connection, action: Action) -> Result<(), String> {
        match action {
            Action::Save => {
                shelf::save(&audited(connection, Keep::AsBaseline).await?).await?;
                toast(Tone::Ok, "Snapshot saved in this browser");
            }
            Action::Download => hand_over(&audited(connection, Keep::AsBaseline).await?),
            Action::DownloadSaved(saved) => {
                hand_over(&Named { name: saved.name.clone(), ..saved.load().await? });
            }
            Action::Delete(saved) => {
                let text = format!("{}, saved {}. This cannot be undone.", saved.name, saved.time);
                if confirm("Delete this snapshot?", &text, "Delete").await {
                    saved.delete().await?;
                }
            }
            Action::Compare(baseline) => return self.compare(connection, baseline).await,
        }
        self.list_saved();
        Ok(())
    }

    async fn compare(self, connection: Connection, baseline: Baseline) -> Result<(), String> {
        let shown = AuditState::of(&connection).comparison;
        shown.set(None);
        let is_lists_only = matches!(baseline, Baseline::LastSession);
        // First, since reading the lists again may show that another session has begun.
        let lists =
            if is_lists_only { Some(last_session::present(&connection).await?) } else { None };
        let old = match baseline {
            Baseline::File(name, bytes) => match String::from_utf8(bytes) {
                Ok(text) => Named { name, text },
                Err(_) => {
                    return Err(format!("{name} cannot be used: {}.", SnapshotError::Encoding));
                }
            },
            Baseline::Saved(saved) => saved.load().await?,
            Baseline::LastSession => {
                let text = connection.state::<LastSession>().settled(&connection).await;
                Named { name: "The last session".into(), text: text.unwrap_or_default() }
            }
            Baseline::Server(other) => {
                let name = other.setup.read_untracked().text_without_credentials();
                Named { name, ..audited(other, Keep::AsBaseline).await? }
            }
        };
        let new = match lists {
            Some(lists) => lists,
            None => audited(connection, Keep::ToCompare).await?,
        };
        self.baseline_name.try_set(old.name.clone());
        shown.try_set(Some(Arc::new(jobs::compare(&connection, old.clone(), new).await?)));
        connection.baseline.try_set(Some(old));
        Ok(())
    }
}

/// The snapshot of a new audit. A server can change without a word, so an earlier one will not do.
async fn audited(connection: Connection, keep: Keep) -> Result<Named, String> {
    let audit = AuditState::of(&connection);
    let name = untrack(|| connection.label());
    let earlier = audit.evidence.get_untracked();
    if !audit.running.get_untracked() {
        if !untrack(|| connection.is_connected()) {
            return Err(format!("Connect to {name} first."));
        }
        audit.start();
    }
    while audit.running.try_get_untracked() == Some(true) {
        runtime().sleep(POLL).await;
    }
    let evidence = audit.evidence.try_get_untracked().flatten();
    let evidence = evidence.filter(|new| earlier.is_none_or(|old| !Arc::ptr_eq(&old, new)));
    let evidence = evidence.ok_or_else(|| format!("There is no new audit of {name}."))?;
    if let Some(reason) = &evidence.stopped {
        return Err(format!("The audit of {name} ended early, so there is no snapshot. {reason}"));
    }
    jobs::take(&connection, evidence, keep).await
}

fn hand_over(Named { name, text }: &Named) {
    download(&format!("{}.snapshot.json", file_stem(name)), "application/json", text.as_bytes());
}
