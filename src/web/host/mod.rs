//! The seam in a browser: its own fetch, or the bridge's socket.

mod bridge;
mod fetch;
mod pairing;
mod runtime;

pub use self::bridge::Bridge;
pub use self::fetch::direct;
pub use self::pairing::BridgeAddress;
pub use self::runtime::runtime;
