//! Views of what a server sends. Whatever it wrote stays text, and only what is in view is drawn.

mod binary;
mod blocks;
mod markdown;
mod text;
mod tree;
mod turn;

pub use blocks::{Blocks, Messages};
pub use text::{TextView, visible};
pub use tree::JsonTree;
pub use turn::in_turn;
