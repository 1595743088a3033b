//! The header's field and the settings behind it, before they become a [`Setup`].

use leptos::prelude::*;

use crate::config::command_line::AddressError;
use crate::config::target::Address;
use crate::secrets::recipient;
use crate::workspace::details::{self, Details};
use crate::workspace::setup::Setup;

#[derive(Clone, Copy, Default)]
pub struct Editor {
    pub text: RwSignal<String>,
    pub details: RwSignal<Details>,
    /// Details that belong to another server than the text now names.
    pub set_aside: RwSignal<Option<(String, Details)>>,
    /// What the user began with, for its name and its placeholders.
    pub loaded: RwSignal<Option<Setup>>,
    /// The server that `details` were last used with.
    scope: StoredValue<Option<String>>,
}

impl Editor {
    pub fn load(self, setup: Option<&Setup>) {
        self.text.set(setup.map(Setup::text).unwrap_or_default());
        self.details.set(setup.map(Details::of).unwrap_or_default());
        self.set_aside.set(None);
        self.loaded.set(setup.cloned());
        self.bind();
    }

    /// One server's credentials must not follow the user to the next that they type. They are put
    /// aside, and come back with their server.
    pub fn edit(self, text: String) {
        self.text.set(text);
        let scope = self.address().ok().as_ref().map(recipient);
        if let Some(left) = self.scope.get_value().filter(|used| Some(used) != scope.as_ref()) {
            self.scope.set_value(None);
            let details = self.details.get_untracked();
            // These are no credentials, and the user may only be correcting a name.
            let (cwd, clean_env) = (details.cwd.clone(), details.clean_env);
            self.details.set(Details { cwd, clean_env, ..Details::default() });
            self.set_aside.set(Some((left, details)));
        }
        let is_back =
            self.set_aside.read_untracked().as_ref().map(|(left, _)| left) == scope.as_ref();
        if is_back && !self.details.read_untracked().has_values() {
            self.take_back();
        }
    }

    /// Uses the details that were put aside for whatever the field names now.
    pub fn take_back(self) {
        if let Some((_, details)) = self.set_aside.try_update(Option::take).flatten() {
            self.details.set(details);
            self.bind();
        }
    }

    /// The error is a sentence for the user.
    pub fn setup(self) -> Result<Setup, String> {
        self.details.read().setup(&self.text.read(), self.loaded.read().as_ref())
    }

    pub fn address(self) -> Result<Address, AddressError> {
        details::address(&self.text.read_untracked(), self.loaded.read_untracked().as_ref())
    }

    /// From now on the details belong to the server that the field names.
    pub fn bind(self) {
        self.scope.set_value(self.address().ok().as_ref().map(recipient));
    }
}
