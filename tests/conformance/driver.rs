//! What the official conformance suite runs: a user who connects, signs in when asked to, and tries
//! everything that the server lists. It does the same in every scenario.

use std::process::ExitCode;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use mcp_loupe::internals::conformance::*;
use serde_json::{Value, json};
use url::Url;

/// The suite's authorization server expects this client, and fetches nothing.
const CLIENT_DOCUMENT: &str = "https://conformance-test.local/client-metadata.json";
/// Nothing listens or is sent there: the redirect is read, not followed.
const REDIRECT_URI: &str = "http://127.0.0.1:6276/callback";

fn main() -> ExitCode {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let url = std::env::args().nth(1).expect("the server's URL");
    let context = serde_json::from_str(&variable("MCP_CONFORMANCE_CONTEXT")).unwrap_or_default();
    let revision = variable("MCP_CONFORMANCE_PROTOCOL_VERSION").parse::<Revision>().ok();
    let target = Target {
        protocol: revision.map_or(ProtocolChoice::Auto, ProtocolChoice::Revision),
        ..Address::Url(Endpoint { url, ..Endpoint::default() }).into()
    };
    run(async {
        let log = SharedLog::default();
        let client = Client::new(runtime(), io(), target, Options::default(), log.clone());
        client.set_answerer(Rc::new(AcceptsDefaults));
        let server = authorize::server_url(client.target()).expect("a URL");
        let account = Rc::new(Account::new(server, settings(&context), Box::new(|| ())));
        authorize::install(&client, account.clone(), Rc::new(Approves(client.clone())));

        let mut outcome = try_everything(&client, &context).await;
        // The suite gives a secret with no issuer. Like a user, confirm the one that Loupe quotes.
        if let Some(failure) =
            account.failure().filter(|it| it.message.contains("no issuer was given"))
        {
            let issuer = failure.message.split('"').nth(1).expect("a quoted issuer");
            account.settings.borrow_mut().issuer = issuer.to_owned();
            outcome = try_everything(&client, &context).await;
        }
        client.close().await;
        for (_, frame) in log.borrow().frames_from(FrameId(0)) {
            println!("{:?} {} {} {}", frame.direction, frame.method, frame.subject, frame.text());
        }
        outcome
            .inspect_err(|error| eprintln!("{error}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
    })
}

fn settings(context: &Value) -> Settings {
    let text = |name: &str| context[name].as_str().unwrap_or_default().to_owned();
    let key = context["private_key_pem"].as_str();
    let token = |name: &str| {
        let token = context[name].as_str()?.to_owned();
        Some(Rc::new(move || token.clone()) as TokenSource)
    };
    Settings {
        client_id: text("client_id"),
        client_secret: text("client_secret"),
        signer: key.map(|pem| signer_from_pem(pem, None).expect("a private key")),
        issuer: text("issuer"),
        client_document: CLIENT_DOCUMENT.to_owned(),
        // The suite has no other way to say what a user says with --client-credentials.
        client_credentials: text("name").contains("client-credentials"),
        proof_key: new_proof_key(),
        workload_token: token("valid_jwt"),
        identity_provider: context["idp_issuer"].as_str().map(|issuer| IdentityProvider {
            issuer: issuer.to_owned(),
            client_id: text("idp_client_id"),
            client_secret: String::new(),
            id_token: token("idp_id_token"),
        }),
        ..Settings::default()
    }
}

async fn try_everything(client: &Client, context: &Value) -> Result<(), Error> {
    let server = client.connect().await?;
    let tools = list(client, ItemKind::Tool).await?;
    let calls = match context["toolCalls"].as_array() {
        Some(calls) => calls.clone(),
        None => tools
            .iter()
            .map(|tool| json!({ "name": tool.key, "arguments": arguments(tool, &tools) }))
            .collect(),
    };
    for call in calls {
        match client.request("tools/call", call).await.result {
            Err(Error::Usage(why) | Error::Blocked(why)) => println!("Not sent: {why}"),
            result => drop(result?),
        }
    }
    for (kind, method) in
        [(ItemKind::Resource, "resources/read"), (ItemKind::Prompt, "prompts/get")]
    {
        if server.declares(kind) {
            for item in list(client, kind).await? {
                client.request(method, json!({ kind.key_member(): item.key })).await.result?;
            }
        }
    }
    Ok(())
}

async fn list(client: &Client, kind: ItemKind) -> Result<Vec<Item>, Error> {
    let listing = client.list(kind).await;
    match listing.incomplete {
        Some(Incomplete::Failed(error)) => Err(error),
        _ => Ok(listing.items),
    }
}

/// A value for each required parameter. An object is the first tool's schema, as Loupe holds it.
fn arguments(tool: &Item, tools: &[Item]) -> Value {
    let schema = tool.get("inputSchema");
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let value = |name: &str| match schema["properties"][name]["type"].as_str() {
        Some("number" | "integer") => json!(2),
        Some("boolean") => json!(true),
        Some("object") => tools[0].get("inputSchema").clone(),
        _ => json!("text"),
    };
    Value::Object(required.map(|name| (name.to_owned(), value(name))).collect())
}

/// Submits each form as the page first shows it.
struct AcceptsDefaults;

impl Answerer for AcceptsDefaults {
    fn capabilities(&self) -> Value {
        declared::questions()
    }

    fn answer(&self, question: ServerRequest) -> LocalBoxFuture<'static, Result<Value, RpcError>> {
        if question.method != "elicitation/create" {
            return Box::pin(async { Err(RpcError::new(-1, "The user declined")) });
        }
        let schema =
            question.params.member("requestedSchema").map_or_else(Schema::anything, Schema::new);
        let content = schema.field().starting_value(Defaults::Filled);
        Box::pin(async move { Ok(json!({ "action": "accept", "content": content })) })
    }
}

/// Stands in for a browser. The suite's authorization server approves without showing a page.
#[derive(Clone)]
struct Approves(Client);

impl UserAgent for Approves {
    fn open(&self, _: Ask) -> LocalBoxFuture<'_, Result<Box<dyn Window>, String>> {
        Box::pin(async { Ok(Box::new(self.clone()) as Box<dyn Window>) })
    }
}

impl Window for Approves {
    fn redirect_uri(&self) -> String {
        REDIRECT_URI.to_owned()
    }

    fn visit(&mut self, url: String, _state: String) -> LocalBoxFuture<'_, Result<String, String>> {
        Box::pin(async {
            let request = HttpRequest { no_redirect: true, ..HttpRequest::new("GET", url) };
            let fetched = self.0.fetch(request, Vec::new()).await;
            let (head, _) = fetched.response.map_err(|error| error.to_string())?;
            let location = head.headers.get("location").and_then(|it| Url::parse(it).ok());
            let query = location.and_then(|location| location.query().map(str::to_owned));
            query.ok_or(format!("The authorization endpoint answered {}.", head.status))
        })
    }
}
