//! JSON Schema validation, the form model and URI templates.
