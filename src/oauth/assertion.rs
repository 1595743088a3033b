//! The JWT bearer grant, with a workload's own token or with an identity provider's ID-JAG.

use super::approval::{self, Ask, UserAgent};
use super::discovery::Discovery;
use super::flow::{Failure, Flow, Stage, quote};
use super::identity::Identity;
use super::issuer;
use super::scopes::Scopes;
use super::settings::IdentityProvider;
use super::token::{Grant, Keys};

pub const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ID_TOKEN: &str = "urn:ietf:params:oauth:token-type:id_token";
const ID_JAG: &str = "urn:ietf:params:oauth:token-type:id-jag";
const STAGE: Stage = Stage::IdentityProvider;

pub async fn redeem(
    flow: Flow<'_>,
    keys: Keys<'_>,
    sought: Grant,
    assertion: &str,
) -> Result<Grant, Failure> {
    flow.web.conceal(assertion);
    let scopes = sought.requested.to_string();
    let form = [("grant_type", JWT_BEARER), ("assertion", assertion), ("scope", &scopes)];
    Ok(sought.obtain(flow, Stage::Token, keys, &form).await?)
}

/// Exchanges the user's ID token for an ID-JAG. The ID token goes to the identity provider alone.
pub async fn id_jag(
    flow: Flow<'_>,
    agent: &dyn UserAgent,
    keys: Keys<'_>,
    provider: &IdentityProvider,
    sought: &Grant,
) -> Result<String, Failure> {
    let found = Discovery {
        issuer: issuer::given(flow, &provider.issuer).await?,
        resource: None,
        resource_scopes: Scopes::default(),
        requires_dpop: false,
    };
    let client = Identity::at(&found.issuer, &provider.client_id, &provider.client_secret);
    let at_provider = Grant::sought(&found, client, Scopes::parse("openid"));
    let id_token = match &provider.id_token {
        Some(read) => read(),
        None => single_sign_on(flow, agent, keys, &found, &at_provider).await?,
    };
    flow.web.conceal(&id_token);
    let form = [
        ("grant_type", TOKEN_EXCHANGE),
        ("requested_token_type", ID_JAG),
        ("audience", &sought.issuer),
        ("resource", sought.resource.as_deref().unwrap_or_default()),
        ("scope", &sought.requested.to_string()),
        ("subject_token", &id_token),
        ("subject_token_type", ID_TOKEN),
    ];
    let answer = at_provider.ask(flow, STAGE, keys, &form).await?;
    // Any other kind of token may be good elsewhere, and must not be passed on.
    match (answer.text("access_token"), answer.text("issued_token_type")) {
        (Some(grant), Some(ID_JAG)) => {
            let text =
                format!("Exchanged the ID token for an ID-JAG for {}.", quote(&sought.issuer));
            flow.done(STAGE, text, answer.frame);
            Ok(grant.to_owned())
        }
        _ => {
            let message = format!(
                "The identity provider sent no access_token with the issued_token_type {ID_JAG}."
            );
            Err(answer.failure(STAGE, message))
        }
    }
}

async fn single_sign_on(
    flow: Flow<'_>,
    agent: &dyn UserAgent,
    keys: Keys<'_>,
    provider: &Discovery,
    sought: &Grant,
) -> Result<String, Failure> {
    let (settings, scopes) = (keys.settings, &sought.requested);
    let site = approval::site(flow, &provider.issuer, settings)?;
    let ask = Ask {
        site,
        scopes: scopes.clone(),
        step_up: None,
        is_guess: false,
        refusal: String::new(),
    };
    let mut window = agent.open(ask).await.map_err(|why| Failure::new(Stage::Approval, why))?;
    let approval =
        approval::approve(flow, &mut *window, settings, provider, &sought.client.id, scopes)
            .await?;
    let answer = sought.ask(flow, STAGE, keys, &approval.form()).await?;
    let missing = || answer.failure(STAGE, "The identity provider sent no id_token.".to_owned());
    let id_token = answer.text("id_token").ok_or_else(missing)?;
    flow.done(STAGE, "Got an ID token.".to_owned(), answer.frame);
    Ok(id_token.to_owned())
}
