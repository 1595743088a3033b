//! Each server's OAuth account in this tab, and what the browser keeps of it.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use leptos::prelude::*;
use serde_json::Value;
use url::Url;

use crate::oauth::{Account, Settings, Turn};
use crate::ui::widgets::or_toast;
use crate::web::key;
use crate::web::storage::Stored;
use crate::web::tab_lock::TabLock;

/// An object of saved accounts by their keys.
const SAVED: Stored<Value> = Stored::new("sign-ins", 1);

thread_local! {
    static LOGINS: RefCell<Vec<Rc<Login>>> = RefCell::default();
}

pub struct Login {
    account: Rc<Account>,
    changed: ArcTrigger,
    keeps_secrets: Cell<bool>,
    /// What this tab last read or wrote, so that it undoes no other tab's change without cause.
    stored: RefCell<Value>,
    /// What is stored could not be read, and is left as it is.
    is_foreign: Cell<bool>,
}

impl Login {
    pub fn of(server: Url) -> Rc<Self> {
        let is_it = |login: &&Rc<Self>| *login.account.server() == server;
        if let Some(known) = LOGINS.with_borrow(|logins| logins.iter().find(is_it).cloned()) {
            return known;
        }
        let login = Rc::new_cyclic(|this: &Weak<Self>| {
            let this = this.clone();
            let on_change = Box::new(move || _ = this.upgrade().map(|login| login.publish()));
            Self {
                account: Rc::new(Account::new(server, Settings::default(), on_change)),
                changed: ArcTrigger::new(),
                keeps_secrets: false.into(),
                stored: RefCell::default(),
                is_foreign: false.into(),
            }
        });
        login.restore();
        LOGINS.with_borrow_mut(|logins| logins.push(login.clone()));
        login
    }

    /// Subscribes to its changes.
    pub fn account(&self) -> Rc<Account> {
        self.changed.track();
        self.account.clone()
    }

    pub fn keeps_secrets(&self) -> bool {
        self.changed.track();
        self.keeps_secrets.get()
    }

    pub fn keep_secrets(&self, keeps: bool) {
        self.keeps_secrets.set(keeps);
        self.publish();
    }

    pub fn change_settings(&self, change: &dyn Fn(&mut Settings)) {
        let mut settings = self.account.settings.borrow_mut();
        change(&mut settings);
        let pem = Some(settings.client_key.clone()).filter(|pem| !pem.is_empty());
        settings.signer = pem.map(|pem| key::signer(pem, settings.client_key_id.clone()));
        drop(settings);
        self.publish();
    }

    /// `None` where the tokens are this tab's alone.
    pub async fn take_turn(&self) -> Option<Turn> {
        if !self.keeps_secrets.get() {
            return None;
        }
        let lock = TabLock::take(&format!("loupe.sign-in.{}", self.account.key())).await;
        self.adopt();
        Some(Box::new(lock))
    }

    /// Follows another tab, which has refreshed the tokens or signed out.
    pub fn adopt_all() {
        LOGINS.with_borrow(Clone::clone).iter().for_each(|login| login.adopt());
    }

    fn adopt(&self) {
        let all = SAVED.load().ok().flatten().unwrap_or_default();
        let saved = &all[self.account.key()];
        if self.keeps_secrets.get()
            && saved["secrets"].is_object()
            && *saved != *self.stored.borrow()
        {
            self.restore();
            self.changed.notify();
        }
    }

    fn restore(&self) {
        let all = SAVED.load().ok().flatten().unwrap_or_default();
        let Some(saved) = all.get(self.account.key()) else { return };
        let has_secrets = or_toast(self.account.restore(saved));
        self.is_foreign.set(has_secrets.is_none());
        self.keeps_secrets.set(has_secrets == Some(true));
        self.stored.replace(saved.clone());
    }

    fn publish(&self) {
        self.changed.notify();
        let keeps = self.keeps_secrets.get();
        let is_worth_keeping = keeps || !self.account.settings.borrow().is_default();
        let saved = if is_worth_keeping { self.account.save(keeps) } else { Value::Null };
        if self.is_foreign.get() || self.stored.replace(saved.clone()) == saved {
            return;
        }
        let all = SAVED.load().ok().flatten();
        let mut all = all.and_then(|all| all.as_object().cloned()).unwrap_or_default();
        match saved {
            Value::Null => all.shift_remove(&self.account.key()),
            saved => all.insert(self.account.key(), saved),
        };
        or_toast(SAVED.save(&all.into()));
    }
}
