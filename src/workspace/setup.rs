//! Everything that is needed to open one server.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::config::command_line;
use crate::config::entry::{Entry, FillError};
use crate::config::placeholder::Placeholder;
use crate::config::target::{Address, Target, TransportChoice};
use crate::secrets::{self, Keep, Secrets, Sharer, Syntax};

/// Part of the stored formats `servers` and `place`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// Empty until the user or a file gives one.
    pub name: String,
    pub source: Source,
    pub route: RouteChoice,
    /// Seconds to wait for an answer, where the user chose.
    pub timeout: Option<u32>,
    /// The placeholders in the target, which the user fills before connecting.
    pub asks: Vec<Placeholder>,
    /// The parts of the target that the user chose to save, other than credentials.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub kept: BTreeSet<String>,
    /// The transport that it was found to speak, for exports. Connecting still detects it anew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found: Option<TransportChoice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Server(Target),
    Demo {
        flawed: bool,
    },
    /// A saved log, with no server behind it.
    Log,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RouteChoice {
    /// Through the bridge when there is one.
    #[default]
    Auto,
    Direct,
    Bridge,
}

const DEMO_TEXTS: [&str; 2] = ["loupe:demo", "loupe:flawed-demo"];

impl Source {
    /// The demo server that the field's text names, if it names one.
    pub fn demo_named(text: &str) -> Option<Self> {
        let index = DEMO_TEXTS.iter().position(|demo| *demo == text.trim())?;
        Some(Self::Demo { flawed: index == 1 })
    }
}

impl From<Source> for Setup {
    fn from(source: Source) -> Self {
        Self {
            name: String::new(),
            source,
            route: RouteChoice::Auto,
            timeout: None,
            asks: vec![],
            kept: BTreeSet::new(),
            found: None,
        }
    }
}

impl From<Entry> for Setup {
    fn from(entry: Entry) -> Self {
        Self { name: entry.name, asks: entry.placeholders, ..Source::Server(entry.target).into() }
    }
}

impl Setup {
    pub fn target(&self) -> Option<&Target> {
        match &self.source {
            Source::Server(target) => Some(target),
            _ => None,
        }
    }

    pub fn is_command(&self) -> bool {
        self.target().is_some_and(|target| matches!(target.address, Address::Command(_)))
    }

    /// What the header's field shows.
    pub fn text(&self) -> String {
        match &self.source {
            Source::Server(target) => command_line::to_text(&target.address),
            Source::Demo { flawed } => DEMO_TEXTS[usize::from(*flawed)].to_owned(),
            Source::Log => String::new(),
        }
    }

    /// A name for a server that has not said its own.
    pub fn label(&self) -> String {
        if !self.name.is_empty() {
            return self.name.clone();
        }
        self.address_label().rsplit(['/', ' ']).next().unwrap_or_default().to_owned()
    }

    /// With the values that it asks for.
    pub fn with_values(
        &self,
        value_of: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, FillError> {
        let Some(target) = self.target().cloned() else { return Ok(self.clone()) };
        let entry = Entry { placeholders: self.asks.clone(), ..Entry::new(String::new(), target) };
        Ok(Self { source: Source::Server(entry.fill(value_of)?), asks: Vec::new(), ..self.clone() })
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        self.target().iter().for_each(|target| secrets.add_target(target));
        secrets
    }

    /// With a placeholder, which it then asks for, in place of each part that is left out.
    pub fn shared(&self, sharer: &mut Sharer) -> Self {
        let Some(own) = self.target() else { return self.clone() };
        let mut target = sharer.target(own, &self.asks);
        target.address.texts().for_each(|text| *text = sharer.write(text));
        let mut asks = Entry::new(String::new(), target.clone()).placeholders;
        asks.retain_mut(|ask| {
            let part = sharer.parts().iter().find(|part| part.name == ask.name);
            let declared = self.asks.iter().find(|it| it.name == ask.name);
            ask.secret = part.is_some_and(|part| part.is_credential);
            ask.description = declared.and_then(|it| it.description.clone());
            part.is_some() || declared.is_some() || own.values.contains_key(&ask.name)
        });
        let kept = sharer.parts().iter().filter(|part| part.is_kept && !part.is_credential);
        let kept = kept.map(|part| part.value.clone()).collect();
        Self { source: Source::Server(target), asks, kept, ..self.clone() }
    }

    /// Its name and target for another client's file.
    pub fn exported(&self, sharer: &mut Sharer) -> Option<(String, Target)> {
        let mut target = self.shared(sharer).target()?.clone();
        if let Address::Url(endpoint) = &mut target.address
            && endpoint.transport == TransportChoice::Auto
        {
            endpoint.transport = self.found.unwrap_or_default();
        }
        Some((self.label(), target))
    }

    /// As [`Self::shared`], keeping these parts.
    pub fn shared_keeping(&self, kept: &BTreeSet<String>) -> Self {
        self.shared(&mut Sharer::new(
            &self.secrets(),
            Syntax::Placeholder,
            Keep::Only(kept.clone()),
        ))
    }

    /// The parts that [`Self::shared`] leaves out unless they are kept.
    pub fn parts(&self) -> Vec<secrets::Part> {
        let secrets = self.secrets();
        let mut sharer = Sharer::new(&secrets, Syntax::Placeholder, Keep::default());
        self.shared(&mut sharer);
        sharer.parts().iter().filter(|part| !part.value.is_empty()).cloned().collect()
    }

    /// Its address for a list that someone may see over the user's shoulder.
    pub fn text_without_credentials(&self) -> String {
        self.without_credentials().text()
    }

    pub(super) fn without_credentials(&self) -> Self {
        let parts = self.parts().into_iter().filter(|part| !part.is_credential);
        self.shared_keeping(&parts.map(|part| part.value).collect())
    }

    /// Every value that it holds in the clear, for a setup that is about to replace it.
    pub fn values(&self) -> BTreeSet<String> {
        self.parts().into_iter().map(|part| part.value).collect()
    }

    /// Its origin, or its program and script.
    pub fn address_label(&self) -> String {
        self.target().map_or_else(|| self.text(), |target| secrets::label(&target.address))
    }
}
