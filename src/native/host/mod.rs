//! HTTP and processes.
