//! Trusting a certificate that the bridge did not accept, and taking that back.

use leptos::prelude::*;

use crate::config::target::{Address, Endpoint};
use crate::ui::state::{Connection, Status};
use crate::ui::widgets::or_toast;
use crate::web::certificates;
use crate::wire::host::{CertificateCheck, Route};
use crate::wire::seam::Certificate;

pub(super) fn offer(connection: Connection, certificate: Certificate) -> AnyView {
    let Certificate { origin, fingerprint } = certificate.clone();
    let trusted = certificates::trusted_for(&origin);
    if trusted.as_ref() == Some(&fingerprint) {
        let text = "You trust this certificate here, but a bridge sends the credentials of its own \
                    command line only where it trusts the certificate too. Start it with --ca-cert.";
        return view! { <p class="notice accent">{text}</p> }.into_any();
    }
    let replaced = trusted.map(|_| {
        view! { <p class="notice warning">"This is not the certificate that you trusted here before."</p> }
    });
    let trust = move |_| {
        if matches!(*connection.status.read_untracked(), Status::Failed(_)) {
            or_toast(certificates::trust(certificate.clone()));
            connection.restart();
        }
    };
    view! {
        {replaced}
        <h3>"Its SHA-256 fingerprint"</h3>
        <p class="code fingerprint">{fingerprint}</p>
        <p class="muted">
            "Compare it with what "<code>"openssl x509 -noout -fingerprint -sha256 -in FILE"</code>
            " prints on the server. If they are the same, this browser can accept that one certificate from "{origin}"."
        </p>
        <button class="retry" on:click=trust>"Trust this certificate"</button>
    }
    .into_any()
}

/// For the Overview, where the user has set the usual check aside.
pub fn certificate_notice(connection: Connection) -> Option<AnyView> {
    let client = connection.client.get_untracked().filter(|it| it.route() == Route::Bridge)?;
    let Address::Url(Endpoint { url, .. }) = client.target().address.clone() else { return None };
    if client.certificate_check() == CertificateCheck::None {
        let text = "The bridge was started with --insecure, so it checks no certificate.";
        return Some(view! { <p class="notice warning">{text}</p> }.into_any());
    }
    let fingerprint = certificates::trusted_for(&url)?;
    let distrust = move |_| {
        or_toast(certificates::distrust(&url));
        connection.restart();
    };
    let notice = view! {
        <div class="notice stack">
            <p>"You chose to trust a certificate here that hosts may refuse: "<code class="fingerprint">{fingerprint}</code></p>
            <div><button on:click=distrust>"Stop trusting it"</button></div>
        </div>
    };
    Some(notice.into_any())
}
