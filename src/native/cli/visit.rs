//! One server's part of `audit` and `snapshot`: connect, gather the evidence, and leave.

use std::rc::Rc;
use std::time::Duration;

use super::connection::Connection;
use super::failure::Failure;
use super::unattended::Unattended;
use crate::audit::evidence::{Evidence, Purpose};
use crate::audit::plan::Plan;
use crate::audit::probes::{self, Step, Watch};
use crate::client::Client;
use crate::native::host;
use crate::protocol::declared;
use crate::secrets::Secrets;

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
        declare_as_the_page(client);
        show("Connecting");
        let evidence = match client.connect().await {
            Err(error) if !probes::was_reached(client, &error) => {
                Err(connection.unreached(&error).await)
            }
            _ => {
                let on_step = |it: &Step| show(&format!("{}/{} {}", it.done, it.total, it.label));
                let watch = Watch::new(&on_step);
                let mut evidence = probes::gather(client, plan, &watch).await;
                if probes::awaits_other_era(&evidence) {
                    // The first process may hold a port or a file that the second needs.
                    client.close().await;
                    probes::gather_other_era(client, host::io(), &mut evidence, &watch).await;
                }
                Ok(evidence)
            }
        };
        client.close().await;
        let mut pages = evidence.iter().flat_map(|evidence| evidence.probes_for(Purpose::Page));
        let has_gap = evidence.iter().flat_map(|it| &it.gaps).any(|gap| gap.in_scope);
        let refusal = (has_gap && pages.any(|probe| probe.status == Some(401))).then(|| {
            let name = connection.name.as_deref().unwrap_or("The server");
            connection.unauthorized(&format!("{name} shows its lists only with a token."))
        });
        drop(pages);
        Self { evidence, refusal, secrets: connection.secrets(), time: client.runtime().now() }
    }
}

/// So that the server offers what it offers the page.
pub fn declare_as_the_page(client: &Client) {
    let (apps, settings) = declared::apps();
    client.declare_extension(apps, settings);
    client.set_answerer(Rc::new(Unattended(declared::questions())));
}
