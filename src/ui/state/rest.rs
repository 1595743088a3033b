//! The page comes in two downloads: the start screen, and the rest once it is wanted.
//!
//! The linker puts a function in the first if anything there can reach it. So the first reaches the
//! engine and the screens only through [`Rest`].

use futures_util::future::LocalBoxFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::lifecycle::Sessions;
use super::{App, Connection, Modal};
use crate::client::Client;
use crate::ui::widgets::{Tone, toast};

pub struct Rest {
    pub sessions: Sessions,
    /// Gives each new connection to the screens that work in the background.
    pub on_added: fn(&Connection),
    /// Gives them each new session before it connects.
    pub on_session: fn(&Connection, &Client),
    pub workspace: fn(Connection) -> AnyView,
    /// The header's word on a connection.
    pub status: fn(Connection) -> AnyView,
    pub questions: fn(Connection) -> AnyView,
    pub dialog: fn(Modal) -> AnyView,
    pub open_file: fn(App, String, Vec<u8>),
    pub open_team_file: fn(App, Vec<u8>),
    pub copy_link: fn(Connection),
}

/// What the page's program hands over, without seeing into it.
pub struct SecondDownload(pub(in crate::ui) &'static Rest);

/// Gives `None` if the download fails.
pub type Download = fn() -> LocalBoxFuture<'static, Option<SecondDownload>>;
type Work = Box<dyn FnOnce(&'static Rest)>;

#[derive(Clone, Copy)]
pub struct LazyRest {
    download: Download,
    loaded: RwSignal<Option<&'static Rest>>,
    is_loading: StoredValue<bool>,
    waiting: StoredValue<Vec<Work>, LocalStorage>,
}

impl LazyRest {
    pub(super) fn new(download: Download) -> Self {
        Self {
            download,
            loaded: RwSignal::new(None),
            is_loading: StoredValue::new(false),
            waiting: StoredValue::new_local(Vec::new()),
        }
    }

    /// A view that reads this is drawn again when the rest has come.
    pub fn get(self) -> Option<&'static Rest> {
        self.run(|_| ());
        self.loaded.get()
    }

    /// Does the work now, or else after the download and in the order of asking.
    pub fn run(self, work: impl FnOnce(&'static Rest) + 'static) {
        match self.loaded.get_untracked() {
            Some(rest) => work(rest),
            None => {
                self.waiting.write_value().push(Box::new(work));
                self.preload();
            }
        }
    }

    pub fn preload(self) {
        if self.loaded.get_untracked().is_some() || self.is_loading.get_value() {
            return;
        }
        self.is_loading.set_value(true);
        spawn_local(async move {
            let rest = (self.download)().await;
            self.is_loading.set_value(false);
            match rest {
                Some(SecondDownload(rest)) => {
                    self.loaded.set(Some(rest));
                    let waiting = std::mem::take(&mut *self.waiting.write_value());
                    untrack(|| waiting.into_iter().for_each(|work| work(rest)));
                }
                None if self.waiting.read_value().is_empty() => {}
                None => toast(
                    Tone::Error,
                    "Loupe could not load the rest of this page. Check that whatever serves it is \
                     still running, and reload.",
                ),
            }
        });
    }
}
