//! The engine, opened to the project's own drivers and fuzz targets.

/// What `tests/conformance/driver.rs` needs.
#[cfg(not(target_arch = "wasm32"))]
pub mod conformance {
    pub use crate::client::{
        Answerer, Client, Error, Incomplete, Options, ServerRequest, authorize,
    };
    pub use crate::config::target::{Address, Endpoint, ProtocolChoice, Target};
    pub use crate::log::{frame::FrameId, store::SharedLog};
    pub use crate::native::host::{io, run, runtime};
    pub use crate::native::sign_in::key::{from_pem as signer_from_pem, new_proof_key};
    pub use crate::oauth::{
        Account, Ask, IdentityProvider, Settings, TokenSource, UserAgent, Window,
    };
    pub use crate::protocol::item::{Item, ItemKind};
    pub use crate::protocol::{declared, revision::Revision, rpc_error::RpcError};
    pub use crate::schema::form::{field::Schema, starting::Defaults};
    pub use crate::wire::seam::HttpRequest;
}

#[cfg(not(target_arch = "wasm32"))]
pub mod fuzz;
