//! The parts that screens are made of. None of them knows MCP.

mod anew;
mod dialog;
mod files;
mod icon;
mod labels;
mod split;
mod tabs;
mod toast;
mod virtual_list;

pub use anew::anew;
pub use dialog::{Confirmations, Dialog, confirm};
pub use files::{CopyButton, FileButton, copy, download, download_parts, read_file};
pub use icon::{Glyph, Icon, IconButton};
pub use labels::{Badge, Empty, Tone};
pub use split::Split;
pub use tabs::{Segmented, move_among_tabs};
pub use toast::{Toasts, offer_undo, or_toast, toast};
pub use virtual_list::VirtualList;
