//! What the page knows. Screens read a [`Connection`] from context; the frame reads the [`App`].

mod app;
mod connection;
mod editor;
mod gate;
mod lifecycle;
mod lists;
mod place;
mod saved;
mod secrets;
mod setup;

pub use app::{App, Hooks, Modal, use_app};
pub use connection::{Connection, Mark, Marks, Status, Tab, use_connection};
pub use editor::{Details, Editor, Pairs};
pub use gate::PastCall;
pub use lists::Changes;
pub use setup::{RouteChoice, Setup, Source};
