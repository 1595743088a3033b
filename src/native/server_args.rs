//! The flags that name a server, shared by both programs.
