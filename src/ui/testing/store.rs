//! Where the page keeps tests. Every write names the text that it replaces, so none loses another's.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::jobs;
use crate::audit::testing::DEFAULT_FILE;
use crate::audit::testing::edit::Edit;
use crate::ui::format;
use crate::ui::state::App;
use crate::ui::widgets::{Tone, toast};
use crate::web::host::Bridge;
use crate::web::storage::{StorageError, Stored};
use crate::wire::file::WriteError;
use crate::worker::testing::Job;
use crate::workspace::new_test::SavedCall;

/// For every server, so that a test made on staging can be run on production.
const IN_BROWSER: Stored<String> = Stored::new("tests", 1);
const OPENED: Stored<OpenedFile> = Stored::for_tab("opened-tests", 1);
const SAVED_CALLS: Stored<Vec<SavedCall>> = Stored::new("calls", 1);
/// How often an edit is tried on a file that keeps changing.
const TRIES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// On disk, through the bridge.
    File,
    Browser,
    /// From a file or a link, for as long as the tab lasts.
    Opened,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OpenedFile {
    pub name: String,
    pub text: String,
}

fn clause(error: StorageError) -> String {
    error.to_string().trim_end_matches('.').to_owned()
}

fn bridge(app: App) -> Result<Bridge, String> {
    app.bridge.get_untracked().ok_or_else(|| "the bridge has stopped".to_owned())
}

pub fn opened() -> Option<OpenedFile> {
    OPENED.load().ok().flatten()
}

pub fn set_opened(file: Option<&OpenedFile>) -> Result<(), StorageError> {
    file.map_or_else(|| OPENED.remove(), |file| OPENED.save(file))
}

/// Of the bridge's file, if there is one.
pub fn path(app: App) -> Option<String> {
    app.bridge.read().as_ref()?.welcome().tests_file.clone()
}

impl Store {
    /// Where the user's own tests go.
    pub fn own(app: App) -> Self {
        if path(app).is_some() { Self::File } else { Self::Browser }
    }

    pub fn name(self, app: App) -> String {
        match self {
            Self::File => {
                let path = path(app).unwrap_or(DEFAULT_FILE.to_owned());
                format::name(path.rsplit(['/', '\\']).next().unwrap_or_default())
            }
            Self::Browser => "this browser".to_owned(),
            Self::Opened => format::name(&opened().map(|file| file.name).unwrap_or_default()),
        }
    }

    pub async fn read(self, app: App) -> Result<Option<String>, String> {
        match self {
            Self::File => bridge(app)?.read_tests().await,
            Self::Browser => IN_BROWSER.load().map_err(clause),
            Self::Opened => Ok(opened().map(|file| file.text)),
        }
    }

    pub async fn write(
        self,
        app: App,
        old: Option<String>,
        text: String,
    ) -> Result<(), WriteError> {
        let saved = match self {
            Self::File => {
                return bridge(app).map_err(WriteError::Failed)?.write_tests(old, text).await;
            }
            _ if self.read(app).await.map_err(WriteError::Failed)? != old => {
                return Err(WriteError::Changed);
            }
            Self::Browser => IN_BROWSER.save(&text),
            Self::Opened => OPENED.save(&OpenedFile { name: self.name(app), text }),
        };
        saved.map_err(|error| WriteError::Failed(clause(error)))
    }

    /// Makes the edit in what is there now. Returns the text before it and after it.
    pub async fn edit(self, app: App, edit: Edit) -> Result<(Option<String>, String), String> {
        for _ in 0..TRIES {
            let old = self.read(app).await?;
            let new = jobs::text(Job::Edit(old.clone().unwrap_or_default(), edit.clone())).await?;
            match self.write(app, old.clone(), new.clone()).await {
                Err(WriteError::Changed) => {}
                written => return written.map(|()| (old, new)).map_err(|error| error.to_string()),
            }
        }
        Err(WriteError::Changed.to_string())
    }
}

/// The calls go only once the tests are stored. Until then, each visit tries again.
pub async fn migrate_saved_calls() -> Result<(), String> {
    let Ok(Some(calls)) = SAVED_CALLS.load() else { return Ok(()) };
    let (count, old) = (calls.len(), IN_BROWSER.load().map_err(clause)?);
    let new = jobs::text(Job::Migrate(old.clone().unwrap_or_default(), calls)).await?;
    // Another tab may have done it meanwhile.
    if IN_BROWSER.load().map_err(clause)? == old {
        IN_BROWSER.save(&new).and_then(|()| SAVED_CALLS.remove()).map_err(clause)?;
        if count > 0 {
            toast(Tone::Accent, "Your saved calls are now tests, in this browser.");
        }
    }
    Ok(())
}
