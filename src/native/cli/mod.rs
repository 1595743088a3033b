//! `mcp-loupe`: the engine on the command line.
