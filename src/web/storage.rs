//! What the page keeps in the browser.
