//! A server that runs inside the program.
