//! JSON Schema validation, the form model and URI templates.

pub mod form;
pub mod pointer;
pub mod template;
pub mod typing;
pub mod validate;
