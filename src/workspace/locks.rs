//! The stored read-only locks. A lock outlasts a rotated key, so servers that differ only in their
//! credentials are locked together. Each is unlocked by itself.

use serde::{Deserialize, Serialize};

use super::identity::StorageKey;

/// `KEY` locks the servers with that key, `KEY/HOLDER` is one that has been seen locked, and
/// `KEY/HOLDER/open` one that the user has unlocked since.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Locks(Vec<String>);

const OPEN: &str = "/open";

impl Locks {
    pub fn holds(&self, key: &StorageKey) -> bool {
        self.0.iter().any(|it| key.is(it)) && !self.0.contains(&(own(key) + OPEN))
    }

    /// A former key stays, since other environments of the same command may still need it.
    pub fn lock(&mut self, key: &StorageKey) {
        self.0.retain(|it| *it != own(key) + OPEN);
        for entry in [key.current.clone(), own(key)] {
            if !self.0.contains(&entry) {
                self.0.push(entry);
            }
        }
    }

    pub fn unlock(&mut self, key: &StorageKey) {
        let shared = format!("{}/", key.current);
        self.0.retain(|it| !it.starts_with(&own(key)) && (*it == key.current || !key.is(it)));
        if self.0.iter().any(|it| it.starts_with(&shared) && !it.ends_with(OPEN)) {
            self.0.push(own(key) + OPEN);
        } else {
            self.0.retain(|it| !it.starts_with(&key.current));
        }
    }
}

fn own(key: &StorageKey) -> String {
    format!("{}/{}", key.current, key.holder)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::command_line::parse;
    use crate::workspace::setup::{Setup, Source};

    #[test]
    fn unlocking_a_server_leaves_the_one_with_another_key_locked() {
        let [live, test, rotated] = ["sk_live_4711", "sk_test_4711", "sk_live_0815"].map(|key| {
            let target = parse(&format!("node s.js --api-key {key}")).unwrap();
            Setup::from(Source::Server(target.into())).storage_key("/a")
        });
        let mut locks = Locks::default();
        let held = |locks: &Locks| [&live, &test, &rotated].map(|key| locks.holds(key));
        locks.lock(&live);
        assert_eq!(held(&locks), [true; 3]);
        locks.lock(&test);
        locks.unlock(&test);
        assert_eq!(held(&locks), [true, false, true]);
        locks.unlock(&live);
        assert_eq!(locks, Locks::default());
    }
}
