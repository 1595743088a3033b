//! An audit or a comparison as text, JSON, Markdown, JUnit or HTML.
