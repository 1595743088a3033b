//! What a server returns, laid out for reading: the pure half of the page's content views.

pub mod app;
pub mod block;
pub mod markdown;
pub mod outline;
pub mod roots;
pub mod skill;
pub mod text;
