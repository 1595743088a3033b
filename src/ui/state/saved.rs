//! The servers that the user has saved in this browser.

use leptos::prelude::*;

use super::{App, Setup};
use crate::ui::widgets::or_toast;
use crate::web::storage::{StorageError, Stored};

const SERVERS: Stored<Vec<Setup>> = Stored::new("servers", 1);

impl App {
    pub(super) fn load_saved(self) {
        let loaded = SERVERS.load();
        self.storage_problem.set(loaded.as_ref().err().map(StorageError::to_string));
        if let Ok(saved) = loaded {
            self.saved.set(saved.unwrap_or_default());
        }
    }

    /// Each replaces the saved server of its name. Returns whether the browser kept them; if not,
    /// they last as long as the page.
    pub fn save(self, setups: Vec<Setup>) -> bool {
        self.change_saved(|saved| {
            for setup in setups {
                match saved.iter_mut().find(|old| old.name == setup.name) {
                    Some(old) => *old = setup,
                    None => saved.push(setup),
                }
            }
        })
    }

    pub fn forget(self, name: &str) {
        self.change_saved(|saved| saved.retain(|setup| setup.name != name));
    }

    fn change_saved(self, change: impl FnOnce(&mut Vec<Setup>)) -> bool {
        change(&mut self.saved.write());
        let stored = SERVERS.save(&self.saved.read_untracked());
        self.storage_problem.set(stored.as_ref().err().map(StorageError::to_string));
        or_toast(stored).is_some()
    }
}
