//! What an admitted page may do, and what it is told.
//!
//! The bridge's own page is the user's. A hosted page is code from elsewhere: it sees the servers
//! of the command line with stand-ins for their environment and header values, and the bridge
//! puts the real values back only on the way to the server that they belong to.

use url::Url;

use super::gate::Caller;
use crate::config::entry::Entry;
use crate::config::target::{Address, Target};
use crate::wire::codec::Offered;
use crate::wire::seam::{Command, HttpRequest, Launch, RouteCause, RouteError, StreamId};

pub struct Grant<'a> {
    pub servers: &'a [Offered<Target>],
    pub caller: Caller,
    pub allow_commands: bool,
}

impl Grant<'_> {
    pub fn commands_allowed(&self) -> bool {
        self.caller == Caller::OwnPage || self.allow_commands
    }

    /// The servers as this page may see them.
    pub fn offered(&self) -> Vec<Offered<Target>> {
        let mut servers = self.servers.to_vec();
        if self.caller == Caller::HostedPage {
            for (index, server) in servers.iter_mut().enumerate() {
                server
                    .target
                    .address
                    .pairs()
                    .iter_mut()
                    .for_each(|(_, value)| *value = stand_in(index));
                let rest = Entry::new(String::new(), server.target.clone()).placeholders;
                server.target.values.retain(|name, _| rest.iter().any(|it| it.name == *name));
            }
        }
        servers
    }

    /// The command as the host should run it, or why it may not.
    pub fn check(&self, mut command: Command) -> Result<Command, (StreamId, RouteError)> {
        let (stream, verdict) = match &mut command {
            Command::Spawn { stream, launch } => (*stream, self.check_launch(launch)),
            Command::Http { stream, request, .. } => (*stream, self.check_request(request)),
            Command::Write { .. } | Command::Close { .. } => return Ok(command),
        };
        let refusal = |why| (stream, RouteError::new(RouteCause::Refused, why));
        verdict.map(|()| command).map_err(refusal)
    }

    fn check_launch(&self, launch: &mut Launch) -> Result<(), &'static str> {
        for (index, server) in self.servers.iter().enumerate() {
            let Address::Command(named) = &server.target.filled().address else { continue };
            if (&named.argv, &named.cwd) != (&launch.argv, &launch.cwd) {
                continue;
            }
            // Only stand-ins count as a match: real values would let a page test its guesses.
            let masked = named.env.iter().map(|(key, _)| (key.clone(), stand_in(index)));
            if masked.eq(launch.env.iter().cloned()) && named.clean_env == launch.clean_env {
                launch.clone_from(named);
                return Ok(());
            }
            if self.commands_allowed() {
                restore(&mut launch.env, &named.env, index);
            }
        }
        self.commands_allowed().then_some(()).ok_or(
            "A hosted page may start only the servers that the bridge was given, unchanged. Name \
             this one on the bridge's command line, or add --allow-commands.",
        )
    }

    fn check_request(&self, request: &mut HttpRequest) -> Result<(), &'static str> {
        // Through the relay, a page could otherwise open the bridge's socket under any Origin.
        if request.headers.get("upgrade").is_some() {
            return Err("The bridge does not relay a request with an Upgrade header.");
        }
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
        // Another Host could reach another site at the same address; TRACE echoes headers back.
        if request.headers.get("host").is_some() || request.method.eq_ignore_ascii_case("TRACE") {
            return Ok(());
        }
        for (index, server) in self.servers.iter().enumerate() {
            if let Address::Url(named) = &server.target.filled().address
                && origin(&named.url).is_some_and(|named| Some(named) == origin(&request.url))
            {
                let shown = request.headers.clone();
                restore(&mut request.headers.0, &named.headers.0, index);
                // The page could name the certificate of somebody who stands in between.
                if request.headers != shown {
                    request.trusted_fingerprint = None;
                }
            }
        }
        Ok(())
    }
}

/// Numbered, as two servers at one origin may have different credentials.
fn stand_in(index: usize) -> String {
    format!("(kept by the bridge, server {})", index + 1)
}

fn restore(pairs: &mut [(String, String)], real: &[(String, String)], index: usize) {
    let stand_in = stand_in(index);
    for (name, value) in pairs.iter_mut().filter(|(_, value)| *value == stand_in) {
        if let Some((_, real)) = real.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name)) {
            value.clone_from(real);
        }
    }
}
