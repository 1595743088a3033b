//! Paths as users write them.

use std::path::{Path, PathBuf};

/// No shell stands between the user and the program, so nothing else would expand a `~`.
pub fn from_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
