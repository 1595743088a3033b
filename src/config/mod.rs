//! Naming a server: targets, command lines, and other clients' configuration files.

pub mod target;
