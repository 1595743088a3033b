//! The page's handle on the worker.
