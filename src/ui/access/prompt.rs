//! The dialog that offers a sign-in, and stays for as long as its pop-up is awaited.

use std::pin::pin;

use futures_channel::oneshot;
use futures_util::future::{Either, LocalBoxFuture, select};
use leptos::prelude::*;

use super::state::Access;
use super::steps::{scope_badges, steps, warnings};
use crate::client::diagnosis::excerpt;
use crate::oauth::{Ask, Turn, UserAgent, Window};
use crate::ui::state::{Connection, Details, Modal};
use crate::ui::widgets::{Dialog, anew, or_toast};
use crate::web::popup::{self, Popup};

const CANCELLED: &str = "You cancelled it.";

/// Dropping it cancels the sign-in.
pub struct Prompt {
    ask: Ask,
    /// Taken when the person agrees.
    accept: Option<oneshot::Sender<Popup>>,
    /// The authorization URL, once there is one.
    address: Option<String>,
    alive: oneshot::Sender<()>,
}

/// The flow's end of a [`Prompt`]. Dropping it closes the dialog.
struct Shown {
    access: Access,
    cancelled: oneshot::Receiver<()>,
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.cancelled.close();
        // A later prompt may have taken its place.
        self.access.prompt.try_update(|prompt| prompt.take_if(|it| it.alive.is_canceled()));
    }
}

impl UserAgent for Access {
    fn open(&self, ask: Ask) -> LocalBoxFuture<'_, Result<Box<dyn Window>, String>> {
        Box::pin(async move {
            if !self.may_ask() {
                return Err("An audit does not begin a sign-in.".to_owned());
            }
            let ((accept, accepted), (alive, cancelled)) = (oneshot::channel(), oneshot::channel());
            self.prompt.set(Some(Prompt { ask, accept: Some(accept), address: None, alive }));
            let shown = Shown { access: *self, cancelled };
            let popup = accepted.await.map_err(|_| CANCELLED)?;
            Ok(Box::new((shown, popup)) as Box<dyn Window>)
        })
    }

    fn take_turn(&self) -> LocalBoxFuture<'_, Option<Turn>> {
        Box::pin(async { self.login.try_get_untracked()??.take_turn().await })
    }
}

impl Window for (Shown, Popup) {
    fn redirect_uri(&self) -> String {
        popup::redirect_uri()
    }

    fn visit(&mut self, url: String, state: String) -> LocalBoxFuture<'_, Result<String, String>> {
        let (shown, popup) = self;
        Box::pin(async move {
            shown.access.prompt.try_update(|prompt| {
                prompt.iter_mut().for_each(|prompt| prompt.address = Some(url.clone()));
            });
            match select(&mut shown.cancelled, pin!(popup.visit(&url, &state))).await {
                Either::Left(_) => Err(CANCELLED.to_owned()),
                Either::Right((query, _)) => {
                    query.ok_or_else(|| "The browser cannot pass on the answer.".to_owned())
                }
            }
        })
    }
}

pub fn prompt_dialog(connection: Connection, access: Access) -> AnyView {
    let ask = Memo::new(move |_| access.prompt.read().as_ref().map(|prompt| prompt.ask.clone()));
    anew(move || ask.get().map(|ask| dialog(connection, access, ask)).into_any())
}

fn token_form(connection: Connection, is_likely: bool) -> AnyView {
    let token = RwSignal::new(String::new());
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let own = connection.setup.get_untracked();
        let details = Details { bearer: token.get_untracked(), ..Details::of(&own) };
        if let Some(setup) = or_toast(details.setup(&own.text(), Some(&own))) {
            connection.app.replace(connection, setup);
        }
    };
    view! {
        <details open=is_likely>
            <summary class="muted">"I have a token"</summary>
            <form class="row masked" on:submit=submit>
                <input class="mono secret grow" aria-label="Bearer token" placeholder="Bearer token"
                    autocomplete="off" spellcheck="false" required bind:value=token />
                <button>"Use this token"</button>
            </form>
        </details>
    }
    .into_any()
}

/// For a server that shows no sign of OAuth.
fn other_credentials(connection: Connection, access: Access, refusal: &str) -> AnyView {
    let said = untrack(|| connection.secrets()).mask_start(&excerpt(refusal.as_bytes()));
    let said = (!said.is_empty()).then(|| view! { <pre class="code" tabindex="0">{said}</pre> });
    let has_headers = !Details::of(&connection.setup.read_untracked()).headers.is_empty();
    let (advice, label) = if has_headers {
        (
            "The headers that you gave were not enough. Check their names and values.",
            "Change headers",
        )
    } else {
        ("It may take an API key in a header, or a plain token.", "Add an API key")
    };
    let open_settings = move |_| {
        access.prompt.set(None);
        connection.app.modal.set(Some(Modal::Settings));
    };
    view! {
        {said}
        <div class="notice accent row">
            <span class="grow">{advice}</span>
            <button class="primary" autofocus on:click=open_settings>{label}</button>
        </div>
        <p class="muted">"It publishes no OAuth metadata, so the address below is a guess."</p>
    }
    .into_any()
}

fn dialog(connection: Connection, access: Access, ask: Ask) -> AnyView {
    let server = untrack(|| connection.label());
    let (title, action, reason) = match &ask.step_up {
        None if ask.is_guess => ("Sign in", "Sign in", format!("{server} wants authorization.")),
        None => ("Sign in", "Sign in", format!("{server} wants you to sign in.")),
        Some(scopes) => {
            let needed = match scopes.is_empty() {
                true => "more scope than the token has".to_owned(),
                false => format!("the scope {scopes}"),
            };
            (
                "More access is needed",
                "Step up",
                format!("This request to {server} needs {needed}."),
            )
        }
    };
    let guess = ask.is_guess.then(|| other_credentials(connection, access, &ask.refusal));
    let is_guess = ask.is_guess;
    let token = ask.step_up.is_none().then(|| token_form(connection, is_guess));
    let accept = move |_| {
        let accept = access.prompt.try_update(|prompt| prompt.as_mut()?.accept.take()).flatten();
        _ = accept.map(|accept| accept.send(Popup::open()));
    };
    let is_accepted = move || access.prompt.read().as_ref().is_some_and(|it| it.accept.is_none());
    let address = move || access.prompt.read().as_ref().and_then(|it| it.address.clone());
    view! {
        <Dialog title on_close=Callback::new(move |()| access.prompt.set(None))>
            <p class="prose">{reason}</p>
            {guess}
            <dl class="facts">
                <dt>"Sign in at"</dt>
                <dd class="mono">{ask.site}</dd>
                <dt>"Scopes"</dt>
                <dd>{scope_badges(&ask.scopes)}</dd>
            </dl>
            {warnings(access)}
            {token}
            <details>
                <summary class="muted">"Steps so far"</summary>
                {steps(access, None)}
            </details>
            <p class="notice accent row" role="status" hidden=move || !is_accepted()>
                <span class="spinner" />
                <span class="grow">"Go on in the pop-up."</span>
                <span hidden=move || address().is_none()>
                    "No pop-up? "
                    <a href=address target="_blank" rel="noopener noreferrer">"Open it in a tab"</a>
                </span>
            </p>
            <div class="dialog-actions">
                <button on:click=move |_| access.prompt.set(None)>"Cancel"</button>
                <button class:primary=!is_guess autofocus=!is_guess disabled=is_accepted on:click=accept>{action}</button>
            </div>
        </Dialog>
    }
    .into_any()
}
