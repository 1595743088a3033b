//! Transports and the runtime in a browser.
