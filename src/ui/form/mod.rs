//! A form for any JSON Schema, and the JSON editor that it keeps in step with.

mod completion;
mod draft;
mod editor;
mod field;
mod groups;
mod inputs;

pub use completion::{Completer, Suggestions};
pub use draft::Draft;
pub use editor::{Form, JsonEditor, Warnings, problem_list};
