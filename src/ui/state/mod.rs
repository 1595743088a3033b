//! What the page knows. Screens read a [`Connection`] from context; the frame reads the [`App`].

mod app;
mod bridge;
mod connection;
mod editor;
mod following;
mod gate;
mod kept_log;
mod lifecycle;
mod lists;
mod model;
mod place;
mod recovery;
mod saved;
mod share;

pub use app::{App, Hooks, Modal, use_app};
pub use connection::{Connection, Mark, Marks, Status, Tab, use_connection};
pub use editor::Editor;
pub use following::Following;
pub use model::{ModelSettings, origin_of};
pub use share::Share;

pub use crate::workspace::catalog::Changes;
pub use crate::workspace::details::{Details, Pairs};
pub use crate::workspace::setup::{RouteChoice, Setup, Source};
