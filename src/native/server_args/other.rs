//! The second server of a comparison.

use super::{NamedTarget, ServerArgs};
use crate::config::command_line;
use crate::config::target::Address;

impl ServerArgs {
    /// Of the first server's flags it gets those for the protocol, and `--clean-env`.
    pub fn other(
        &self,
        other: &str,
        headers: Vec<(String, String)>,
        env: Vec<(String, String)>,
    ) -> Result<NamedTarget, String> {
        let mut bare = Self {
            words: Vec::new(),
            env: Vec::new(),
            clean_env: false,
            cwd: None,
            server_url: None,
            transport: None,
            headers: Vec::new(),
            config: self.config.clone(),
            server: Some(other.to_owned()),
            protocol_era: self.protocol_era,
            protocol_version: self.protocol_version,
        };
        let in_flag = |cause: String| format!("--against: {cause}");
        let entry = match self.config.as_deref().map(|path| bare.servers_in(path)) {
            Some(Ok(mut servers)) => servers.named.pop(),
            // One plain word is more likely a misspelled name than a program.
            Some(Err(cause)) if !other.contains([' ', '/', '\\', ':']) => {
                return Err(in_flag(cause));
            }
            _ => None,
        };
        let NamedTarget { name, mut target } = match entry {
            Some(entry) => entry,
            None => {
                let address = command_line::parse(other).map_err(|it| in_flag(it.to_string()))?;
                NamedTarget { name: None, target: address.into() }
            }
        };
        match &mut target.address {
            Address::Url(_) if !env.is_empty() => {
                return Err("--against-env goes with a command".into());
            }
            Address::Command(_) if !headers.is_empty() => {
                return Err("--against-header goes with a URL".into());
            }
            Address::Url(endpoint) => {
                headers.into_iter().for_each(|(name, value)| endpoint.headers.set(&name, value));
            }
            Address::Command(_) => (bare.env, bare.clean_env) = (env, self.clean_env),
        }
        Ok(NamedTarget { name, target: bare.with_flags(target)? })
    }
}
