//! When two setups are one server: for what is open, and for what the browser keeps.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};
use url::Url;

use super::setup::{Setup, Source};
use crate::config::target::Address;
use crate::secrets::{Keep, Part, Sharer, Syntax, is_wordy, recipient};

/// Names a server in storage. Both are digests, because a path or an argument may be secret.
#[derive(Clone, Debug, PartialEq)]
pub struct StorageKey {
    pub current: String,
    /// As format 1 of the stored data was first written: with the credentials in a command, and
    /// without the environment. Read it where there is nothing under the current one.
    former: String,
    /// Tells apart the servers that share `current`: by name, and by too little of a digest of
    /// the credentials to test a guess at them.
    pub(super) holder: String,
}

impl StorageKey {
    pub fn is(&self, stored: &str) -> bool {
        self.in_order().contains(&stored)
    }

    pub fn in_order(&self) -> [&str; 2] {
        [&self.current, &self.former]
    }
}

impl Setup {
    /// A new key or token gives the same. `folder` is where the bridge starts commands.
    pub fn storage_key(&self, folder: &str) -> StorageKey {
        let digest = |text: String| hex::encode(&Sha256::digest(text)[..12]);
        // Anything random may be a key, whatever its name.
        let lasts =
            |it: &Part| !it.is_credential && (is_wordy(&it.value) || it.value.starts_with('/'));
        let (lasting, passing): (Vec<_>, Vec<_>) =
            self.shared_for_key(BTreeSet::new()).1.into_iter().partition(lasts);
        let lasting = lasting.into_iter().map(|part| part.value).collect();
        let passing = BTreeSet::from_iter(passing.into_iter().map(|part| part.value));
        let values = digest(Vec::from_iter(passing.iter().cloned()).join("\0"));
        let holder = format!("{}{}", &digest(self.name.clone())[..8], &values[..2]);
        let Some(mut address) = self.shared_for_key(lasting).0.address() else {
            let current = digest(self.text());
            return StorageKey { former: current.clone(), current, holder };
        };
        let mut pairs = std::mem::take(address.pairs());
        pairs.retain(|(_, value)| !value.contains("${"));
        pairs.sort();
        trim_folder(&mut address);
        let mut identity = match &address {
            Address::Url(endpoint) => endpoint.url.trim_end_matches('/').to_owned(),
            Address::Command(launch) => match launch.cwd.as_deref().unwrap_or_default() {
                cwd if cwd.starts_with('/') || cwd.contains(":\\") => plain(&address),
                _ => format!("{}\0{folder}", plain(&address)),
            },
        };
        identity.extend(pairs.iter().map(|(name, value)| format!("\0{name}={value}")));
        identity.extend(BTreeSet::from_iter(passing.iter().filter_map(|it| place_of(it))));
        if matches!(&address, Address::Command(launch) if launch.clean_env) {
            identity += "\0clean-env";
        }
        let former = self.address().as_ref().map(plain).unwrap_or_default();
        StorageKey { current: digest(identity), former: digest(former), holder }
    }

    /// With its parts. Keys in storage were made with every `${NAME}` in an argument as one.
    fn shared_for_key(&self, kept: BTreeSet<String>) -> (Self, Vec<Part>) {
        let secrets = self.secrets();
        let mut sharer = Sharer::new(&secrets, Syntax::Placeholder, Keep::Only(kept));
        sharer.spares_own_variables = false;
        let shared = self.shared(&mut sharer);
        (shared, sharer.parts().iter().filter(|part| !part.value.is_empty()).cloned().collect())
    }

    /// Whether connecting with `other` restarts this server instead of opening a second. Another
    /// folder, environment or credential may mean other data.
    pub fn is_same_server(&self, other: &Self) -> bool {
        let names_agree = self.name == other.name || self.name.is_empty() || other.name.is_empty();
        let identity = |setup: &Self| {
            let mut address = setup.address()?;
            address.pairs().sort();
            trim_folder(&mut address);
            if let Address::Url(endpoint) = &mut address {
                endpoint.transport = Default::default();
            }
            Some(address)
        };
        let is_same_demo = self.target().is_some() || self.source == other.source;
        names_agree
            && self.source != Source::Log
            && is_same_demo
            && identity(self) == identity(other)
    }

    /// Whether it is the same program and script, or the same origin.
    pub fn is_variant_of(&self, other: &Self) -> bool {
        self.address().zip(other.address()).is_some_and(|(a, b)| recipient(&a) == recipient(&b))
    }

    /// What tells it from another server of its name, the most telling first.
    pub fn distinctions(&self) -> Vec<String> {
        let Some(mut address) = self.without_credentials().address() else { return Vec::new() };
        let mut found = vec![self.address_label()];
        match &address {
            Address::Url(endpoint) => found.push(endpoint.url.clone()),
            Address::Command(launch) => {
                let cwd = launch.cwd.as_deref().unwrap_or_default().trim_end_matches(['/', '\\']);
                found.push(cwd.rsplit(['/', '\\']).next().unwrap_or_default().to_owned());
                found.extend(launch.argv.iter().rev().cloned());
                found.extend(launch.clean_env.then(|| "clean environment".to_owned()));
            }
        }
        found.extend(address.pairs().iter().map(|(name, value)| format!("{name}={value}")));
        found.retain(|it| !it.is_empty() && !it.contains("${"));
        found
    }

    fn address(&self) -> Option<Address> {
        Some(self.target()?.filled().address)
    }
}

/// Where a connection string leads, which a new password leaves as it is.
fn place_of(value: &str) -> Option<String> {
    let url = Url::parse(value).ok()?;
    let path = Vec::from_iter(url.path().split('/').filter(|it| is_wordy(it))).join("/");
    Some(format!("\0{}:{}/{path}", url.host_str()?, url.port().unwrap_or_default()))
}

fn trim_folder(address: &mut Address) {
    if let Address::Command(launch) = address
        && let Some(cwd) = &mut launch.cwd
        && cwd.len() > 1
    {
        cwd.truncate(cwd.trim_end_matches('/').len());
    }
}

fn plain(address: &Address) -> String {
    match address {
        Address::Url(endpoint) => Url::parse(&endpoint.url).map_or_else(
            |_| endpoint.url.clone(),
            |url| url.origin().ascii_serialization() + url.path().trim_end_matches('/'),
        ),
        Address::Command(launch) => {
            launch.argv.join("\0") + "\0" + launch.cwd.as_deref().unwrap_or_default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::command_line::parse;

    fn setup(text: &str) -> Setup {
        Source::Server(parse(text).unwrap().into()).into()
    }

    #[test]
    fn what_is_stored_survives_a_new_key_and_nothing_else() {
        let key = |text: &str| setup(text).storage_key("/a").current;
        for template in [
            "node s.js --api-key KEY",
            "API_TOKEN=KEY node s.js",
            "node s.js postgres://ann:KEY@db/x",
            "DATABASE_URL=postgres://ann:KEY@db/x node s.js",
            "https://h/mcp?api_key=KEY",
            "https://h/KEY/mcp",
            "node s.js --odd KEY",
        ] {
            let [old, new] = ["Zq81mN4vXw7Lp0Rt5Yb3K", "Hk29sLp0Qa7Ze4Wm8Rt1B"]
                .map(|it| template.replace("KEY", it));
            assert_eq!(key(&old), key(&new), "{template}");
            assert!(!setup(&old).is_same_server(&setup(&new)), "{template}");
        }
        assert_ne!(key("STAGE=production node s.js"), key("STAGE=staging node s.js"));
        for template in [
            "DATABASE_URL=postgres://ann:hunter2pw@X node s.js",
            "node s.js postgres://ann:hunter2pw@X",
        ] {
            let places =
                ["prod.test/app", "staging.test/app", "prod.test/copy", "prod.test:5433/app"];
            let keys = BTreeSet::from(places.map(|it| key(&template.replace('X', it))));
            assert_eq!(keys.len(), places.len(), "{template}");
        }
        assert_ne!(key("https://h/mcp?profile=a"), key("https://h/mcp?profile=b"));
        assert_ne!(key("node s.js"), setup("node s.js").storage_key("/b").current);
    }

    #[test]
    fn format_1_keys_are_still_recognised() {
        let digest = |text: &str| hex::encode(&Sha256::digest(text)[..12]);
        assert!(
            setup("A=b node s.js --pin 1")
                .storage_key("/a")
                .is(&digest("node\0s.js\0--pin\x001\0"))
        );
        assert!(setup("https://h/mcp/?k=v").storage_key("").is(&digest("https://h/mcp")));
    }
}
