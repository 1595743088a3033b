//! `stdio-bridge`: the native host behind a socket.
