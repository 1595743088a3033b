//! Which certificates are accepted, and why one was not.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, OtherError, RootCertStore,
    SignatureScheme,
};
use rustls_platform_verifier::Verifier as SystemVerifier;
use sha2::{Digest, Sha256};

use crate::wire::calendar;

/// What the command line adds to the system's trust.
#[derive(Debug, Default)]
pub struct Trust {
    /// Each is accepted as an authority, and as a server's own.
    pub certificates: Vec<CertificateDer<'static>>,
    pub is_insecure: bool,
}

static TRUST: OnceLock<Trust> = OnceLock::new();

/// For the whole program, before its first request.
pub fn set_trust(trust: Trust) {
    let _ = TRUST.set(trust);
}

pub fn is_insecure() -> bool {
    TRUST.get().is_some_and(|trust| trust.is_insecure)
}

pub fn config(trusted_fingerprint: Option<String>) -> Result<ClientConfig, Error> {
    #[expect(deprecated, reason = "the post-quantum provider needs a large C build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let trust = TRUST.get_or_init(Trust::default);
    let verifier = Verifier { provider: provider.clone(), trust, trusted_fingerprint };
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

#[derive(Debug, thiserror::Error)]
#[error("the certificate {fault}")]
pub struct Rejection {
    /// `None` for one that cannot be read, so that trusting it would not help.
    pub fingerprint: Option<String>,
    /// It follows "The certificate".
    pub fault: String,
}

pub fn rejection_in(error: &Error) -> Option<&Rejection> {
    match error {
        Error::InvalidCertificate(CertificateError::Other(other)) => other.0.downcast_ref(),
        _ => None,
    }
}

#[derive(Debug)]
struct Verifier {
    provider: Arc<CryptoProvider>,
    trust: &'static Trust,
    trusted_fingerprint: Option<String>,
}

impl Verifier {
    /// Built on first use, because reading the system's certificates is slow.
    fn system(&self) -> Result<&'static SystemVerifier, Error> {
        static SYSTEM: OnceLock<Result<SystemVerifier, Error>> = OnceLock::new();
        let (extra, provider) = (&self.trust.certificates, self.provider.clone());
        // On Windows, extra roots take another way through the system, even if there are none.
        let build = || match extra.is_empty() {
            true => SystemVerifier::new(provider),
            false => SystemVerifier::new_with_extra_roots(extra.iter().cloned(), provider),
        };
        SYSTEM.get_or_init(build).as_ref().map_err(Error::clone)
    }

    /// A certificate that the user gave needs no issuer. Its dates and names still count.
    fn verify_given(
        &self,
        certificate: &CertificateDer,
        name: &ServerName,
        now: UnixTime,
    ) -> Result<(), Error> {
        use CertificateError::{ExpiredContext, NotValidForNameContext, NotValidYetContext};
        let parsed = ParsedCertificate::try_from(certificate)?;
        let (nobody, algorithms) =
            (RootCertStore::empty(), self.provider.signature_verification_algorithms.all);
        // This always fails, and looks at the dates first.
        if let Err(
            error @ Error::InvalidCertificate(ExpiredContext { .. } | NotValidYetContext { .. }),
        ) = verify_server_cert_signed_by_trust_anchor(&parsed, &nobody, &[], now, algorithms)
        {
            return Err(error);
        }
        match verify_server_name(&parsed, name) {
            // As `openssl req -x509` makes it, unless it is told a subjectAltName.
            Err(Error::InvalidCertificate(NotValidForNameContext { presented, .. }))
                if presented.is_empty() =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let fingerprint = fingerprint(certificate);
        let is_pinned = self.trusted_fingerprint.as_ref() == Some(&fingerprint);
        let outcome = if self.trust.is_insecure || is_pinned {
            Ok(())
        } else if self.trust.certificates.iter().any(|given| given == certificate) {
            self.verify_given(certificate, name, now)
        } else {
            let verify = |system: &SystemVerifier| {
                system.verify_server_cert(certificate, chain, name, ocsp, now).map(drop)
            };
            self.system().and_then(verify)
        };
        outcome.map(|()| ServerCertVerified::assertion()).map_err(|error| {
            let fingerprint = ParsedCertificate::try_from(certificate).ok().map(|_| fingerprint);
            let rejection = Rejection { fingerprint, fault: fault(&error, certificate) };
            CertificateError::Other(OtherError(Arc::new(rejection))).into()
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.trust.is_insecure {
            return Ok(HandshakeSignatureValid::assertion());
        }
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.trust.is_insecure {
            return Ok(HandshakeSignatureValid::assertion());
        }
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

/// As `openssl x509 -fingerprint -sha256` prints it.
fn fingerprint(certificate: &CertificateDer) -> String {
    let bytes = Sha256::digest(certificate);
    bytes.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":")
}

fn fault(error: &Error, certificate: &CertificateDer) -> String {
    use CertificateError::*;
    let date = |time: &UnixTime| calendar::timestamp(Duration::from_secs(time.as_secs()));
    let parsed = webpki::EndEntityCert::try_from(certificate);
    let is_self_signed = parsed.as_ref().is_ok_and(|it| it.issuer() == it.subject());
    let Error::InvalidCertificate(error) = error else {
        return format!("could not be checked: {error}");
    };
    match error {
        _ if matches!(parsed, Err(webpki::Error::UnsupportedCertVersion)) => {
            "is X.509 version 1, which cannot name a host. Make it again with a subjectAltName"
                .into()
        }
        ExpiredContext { not_after, .. } => format!("expired at {}", date(not_after)),
        Expired => "has expired".into(),
        NotValidYetContext { not_before, .. } => format!("is not valid until {}", date(not_before)),
        NotValidYet => "is not valid yet".into(),
        NotValidForNameContext { presented, .. } if presented.is_empty() => {
            "names no host: it has no subjectAltName".into()
        }
        NotValidForNameContext { presented, .. } => {
            // They come as `DnsName("a.example")` and `IpAddress(10.0.0.1)`.
            let names = presented.iter().take(5).map(|name| {
                name.split_once('(').map_or(&**name, |it| it.1.trim_matches(['"', ')']))
            });
            format!("is for another host: {}", names.collect::<Vec<_>>().join(", "))
        }
        NotValidForName => "is for another host".into(),
        Revoked => "has been revoked".into(),
        _ if is_self_signed => "is self-signed, so no authority vouches for it".into(),
        UnknownIssuer | BadSignature => "is from an authority that this machine does not trust, \
            or the server leaves out an intermediate certificate"
            .into(),
        Other(other) if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) => {
            "is that of an authority (CA:TRUE), not of a server".into()
        }
        other => format!("was refused: {other}"),
    }
}
