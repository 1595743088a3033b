//! One server's part of `audit` and `snapshot`: connect, gather the evidence, and leave.

use std::rc::Rc;
use std::time::Duration;

use super::connection::Connection;
use super::failure::Failure;
use super::nobody::Nobody;
use crate::audit::baseline::snapshot::Snapshot;
use crate::audit::evidence::{Evidence, Purpose};
use crate::audit::plan::Plan;
use crate::audit::probes::{self, Step, Watch};
use crate::log::redact::Secrets;
use crate::protocol::declared;

pub struct Visit {
    /// Or why the server was not reached.
    pub evidence: Result<Evidence, Failure>,
    /// Some servers greet anybody, and ask for a token only when their lists are read.
    pub refusal: Option<Failure>,
    pub secrets: Secrets,
    /// Since the Unix epoch.
    pub time: Duration,
}

impl Visit {
    /// `show` hears what is going on.
    pub async fn to(connection: &Connection, plan: Plan, show: &dyn Fn(&str)) -> Self {
        let client = &connection.client;
        let (apps, settings) = declared::apps();
        client.declare_extension(apps, settings);
        // The same as the page declares, so that the server offers the same.
        client.set_answerer(Rc::new(Nobody(declared::questions())));
        show("Connecting");
        let evidence = match client.connect().await {
            Err(error) if !probes::was_reached(client, &error) => {
                Err(connection.unreached(&error).await)
            }
            _ => {
                let on_step = |it: &Step| show(&format!("{}/{} {}", it.done, it.total, it.label));
                Ok(probes::gather(client, plan, &Watch::new(&on_step)).await)
            }
        };
        client.close().await;
        let mut pages = evidence.iter().flat_map(|evidence| evidence.probes_for(Purpose::Page));
        let refusal = pages.any(|probe| probe.status == Some(401)).then(|| {
            let name = connection.name.as_deref().unwrap_or("The server");
            connection.unauthorized(&format!("{name} shows its lists only with a token."))
        });
        drop(pages);
        Self { evidence, refusal, secrets: connection.secrets(), time: client.runtime().now() }
    }

    /// `None` when there was no handshake.
    pub fn snapshot(&self) -> Option<Snapshot> {
        Snapshot::of(self.evidence.as_ref().ok()?, self.time, &self.secrets)
    }
}
