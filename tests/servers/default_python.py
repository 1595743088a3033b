"""The Python SDK's HTTP server with its default settings, and so without CORS."""

import socket

import uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("abacus")


@server.tool()
def multiply(left: int, right: int) -> str:
    """Multiplies two whole numbers."""
    return f"The product is {left * right}."


listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
config = uvicorn.Config(server.streamable_http_app(), timeout_graceful_shutdown=1)
uvicorn.Server(config).run(sockets=[listener])
