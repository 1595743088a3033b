//! What one connection knows of its sign-in and of its last failure.

use std::rc::Rc;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::login::Login;
use super::prompt::Prompt;
use crate::client::diagnosis::{Diagnosis, Page, diagnose};
use crate::client::{Client, Error, authorize};
use crate::oauth::Account;
use crate::ui::state::{Connection, Status, use_connection};
use crate::web::probe::ThisPage;

#[derive(Clone, Copy)]
pub struct Access {
    /// `None` for a command, and where the user gave an `Authorization` header.
    pub login: RwSignal<Option<Rc<Login>>, LocalStorage>,
    pub prompt: RwSignal<Option<Prompt>, LocalStorage>,
    pub diagnosis: RwSignal<Option<Diagnosis>>,
    /// How many [`Quiet`] guards are held.
    quiet: StoredValue<u32>,
    /// Counts changes of status, so that a slow diagnosis is not shown for a later one.
    failures: StoredValue<u32>,
}

impl Default for Access {
    fn default() -> Self {
        let connection = use_connection();
        let access = Self {
            login: RwSignal::new_local(None),
            prompt: RwSignal::new_local(None),
            diagnosis: RwSignal::default(),
            quiet: StoredValue::default(),
            failures: StoredValue::default(),
        };
        Effect::new(move || {
            let status = connection.status.get();
            if !status.is_live() {
                access.prompt.set(None);
            }
            *access.failures.write_value() += 1;
            match (status, connection.client.get_untracked()) {
                (Status::Lost(_), _) if connection.awaits_bridge() => {}
                (Status::Failed(error) | Status::Lost(error), Some(client)) => {
                    spawn_local(access.explain(client, error));
                }
                _ => access.diagnosis.set(None),
            }
        });
        access
    }
}

impl Access {
    /// Subscribes to its changes.
    pub fn account(self) -> Option<Rc<Account>> {
        Some(self.login.get()?.account())
    }

    pub fn may_ask(self) -> bool {
        self.quiet.try_get_value() == Some(0)
    }

    async fn explain(self, client: Client, error: Error) {
        let Some(failure) = self.failures.try_get_value() else { return };
        let sign_in = untrack(|| self.account()?.failure());
        let page = ThisPage::new();
        let page = page.as_ref().map(|page| page as &dyn Page);
        let diagnosis = diagnose(&client, &error, page, sign_in.as_ref()).await;
        if self.failures.try_get_value() == Some(failure) {
            self.diagnosis.set(Some(diagnosis));
        }
    }
}

pub fn install(connection: &Connection, client: &Client) {
    let access: Access = connection.state();
    access.prompt.set(None);
    access.login.set(authorize::server_url(client.target()).map(Login::of));
    if let Some(account) = access.account() {
        authorize::install(client, account, Rc::new(access));
    }
}

/// The `Authorization` header that a sign-in has earned.
pub fn authorization(connection: &Connection) -> Option<String> {
    connection.state::<Access>().account()?.authorization()
}

/// While it is held, tokens are refreshed but nobody is asked to sign in.
#[must_use]
pub struct Quiet(Access);

pub fn without_sign_in(connection: &Connection) -> Quiet {
    let access: Access = connection.state();
    *access.quiet.write_value() += 1;
    Quiet(access)
}

impl Drop for Quiet {
    fn drop(&mut self) {
        self.0.quiet.try_update_value(|held| *held -= 1);
    }
}
