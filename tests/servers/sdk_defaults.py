"""One small server as the Python SDK or FastMCP makes it, with nothing tuned.

usage: sdk_defaults.py mcp|fastmcp stdio|http|sse
"""

import socket
import sys

import uvicorn

framework, transport = sys.argv[1:]
if framework == "mcp":
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
else:
    from fastmcp import FastMCP as Server
    from fastmcp.exceptions import ToolError

server = Server("library")


@server.tool(annotations={"readOnlyHint": True})
def find_book(id: int) -> dict[str, str]:
    """Finds a book by its number."""
    if id != 7:
        raise ToolError(f"No book {id}")
    return {"title": "Dune"}


@server.resource("lib://hours")
def hours() -> str:
    """When it is open."""
    return "Nine to five."


@server.resource("lib://branches/{id}")
def branch(id: str) -> str:
    """One branch."""
    return f"Branch {id}"


@server.prompt()
def review(title: str, words: int = 100) -> str:
    """Asks for a review."""
    return f"Review {title} in {words} words."


if transport == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    path = "sse" if transport == "sse" else "mcp"
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/{path}", flush=True)
    if framework == "fastmcp":
        server.run(transport, sockets=[listener], show_banner=False)
    else:
        app = server.sse_app() if transport == "sse" else server.streamable_http_app()
        config = uvicorn.Config(app, timeout_graceful_shutdown=1)
        uvicorn.Server(config).run(sockets=[listener])
