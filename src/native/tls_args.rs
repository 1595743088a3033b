//! The flags on certificates, shared by both programs.

use std::path::{Path, PathBuf};

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::host::{Trust, set_trust};
use super::server_args::read_past;

/// A system's whole bundle is a quarter of a megabyte.
const MAX_BYTES: usize = 4 << 20;

pub const INSECURE: &str = "warning: --insecure: no certificate is checked.";

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Server", about = None, long_about = None)]
pub struct TlsArgs {
    /// Also trust this certificate, self-signed or an authority's, in PEM or DER
    #[arg(long, value_name = "FILE")]
    ca_cert: Vec<PathBuf>,
    /// Check no certificate. Every report says so
    #[arg(long, conflicts_with = "ca_cert")]
    pub insecure: bool,
}

impl TlsArgs {
    pub fn apply(&self) -> Result<(), String> {
        let mut certificates = Vec::new();
        for path in &self.ca_cert {
            let found = read(path).map_err(|why| format!("--ca-cert {}: {why}", path.display()));
            certificates.extend(found?);
        }
        // The system's verifier takes these as authorities only, where other clients also take
        // them as a server's own.
        let named = std::env::var_os("SSL_CERT_FILE").map(PathBuf::from);
        certificates.extend(named.iter().flat_map(|path| read(path)).flatten());
        set_trust(Trust { certificates, is_insecure: self.insecure });
        Ok(())
    }

    /// The same flags, for another command.
    pub fn words(&self) -> Vec<String> {
        let files = self.ca_cert.iter().map(|path| format!("--ca-cert={}", path.display()));
        files.chain(self.insecure.then(|| "--insecure".to_owned())).collect()
    }
}

fn read(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let bytes = read_past(path, MAX_BYTES).map_err(|error| error.to_string())?;
    if bytes.len() > MAX_BYTES {
        return Err(format!("it is over {} MiB, which no certificate is", MAX_BYTES >> 20));
    }
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text).collect();
    let found = found.map_err(|_| "a PEM block in it is damaged or cut short")?;
    let (found, fault) = if found.is_empty() {
        let fault = "it holds no certificate: neither DER, nor a BEGIN CERTIFICATE line in UTF-8";
        (vec![CertificateDer::from(bytes)], fault)
    } else {
        (found, "a certificate in it is damaged")
    };
    let (_, unusable) = RootCertStore::empty().add_parsable_certificates(found.iter().cloned());
    if unusable > 0 { Err(fault.to_owned()) } else { Ok(found) }
}
