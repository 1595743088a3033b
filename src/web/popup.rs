//! The sign-in pop-up.
