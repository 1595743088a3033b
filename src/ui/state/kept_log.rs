//! An opened log, kept in the browser while it is open so that a reload brings it back.

use js_sys::Date;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{Connection, following};
use crate::log::saved::Reader;
use crate::log::store::Log;
use crate::ui::format;
use crate::ui::widgets::{Tone, toast};
use crate::web::host::runtime;
use crate::web::storage::files;

/// A key goes on with the time at which it was opened.
const PREFIX: &str = "opened-log/";
const MOST_BYTES: usize = 64 << 20;
/// A tab that is closed cannot clean up after itself.
const LIFE_MILLIS: u64 = 24 * 60 * 60 * 1000;

impl Connection {
    pub(super) fn keep_log(self, file: Vec<u8>) {
        let (true, Ok(text)) = (file.len() <= MOST_BYTES, String::from_utf8(file)) else { return };
        spawn_local(async move {
            let key = format!("{PREFIX}{}", Date::now() as u64);
            if files::put(&key, &text).await.is_ok() {
                self.kept_log.try_set(Some(key));
            }
        });
    }

    pub(super) fn forget_log(self) {
        if let Some(key) = self.kept_log.get_untracked() {
            spawn_local(async move { _ = files::remove(&key).await });
        }
    }

    pub(super) fn restore_log(self, key: Option<String>) {
        self.kept_log.set(key.clone());
        if let Some(name) = key.as_deref().and_then(|key| key.strip_prefix(following::PREFIX)) {
            return self.follow_recording(name.to_owned());
        }
        let (log, name) = (self.log(), format::name(&self.setup.read_untracked().name));
        spawn_local(async move {
            match read(key).await {
                Some(read) => log.borrow_mut().replace_frames(read),
                None => {
                    toast(
                        Tone::Warning,
                        format!("The browser has not kept {name}. Open it again."),
                    );
                    self.app.close(self);
                }
            }
        });
    }
}

async fn read(key: Option<String>) -> Option<Log> {
    let text = files::get(&key?).await.ok()??;
    let mut reader = Reader::new(text.as_bytes())?.ok()?;
    loop {
        match reader.step().ok()? {
            Some(log) => return Some(log),
            None => runtime().yield_now().await,
        }
    }
}

pub async fn remove_old() {
    let oldest = Date::now() as u64 - LIFE_MILLIS;
    for key in files::keys(PREFIX).await.unwrap_or_default() {
        if key[PREFIX.len()..].parse().is_ok_and(|opened: u64| opened < oldest) {
            _ = files::remove(&key).await;
        }
    }
}
