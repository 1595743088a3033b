//! The form model: which control a schema calls for, and what the user's input makes of the value.
//!
//! A form holds nothing but the JSON value that it will send. A field is derived from its schema
//! only when it is drawn, so a schema that refers to itself costs no more than what is open.

pub mod draft;
pub mod entry;
pub mod field;
pub mod flatten;
pub mod starting;
#[cfg(test)]
mod tests;
