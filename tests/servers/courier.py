"""A server made with the official Python SDK that reports progress and asks, in both eras.

usage: courier.py stdio|http|sse
"""

import asyncio
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult
from pydantic import BaseModel

server = MCPServer("courier", version="1.0.0", log_level="WARNING")


class City(BaseModel):
    value: str


@server.tool()
async def pack(boxes: int, context: Context) -> str:
    """Packs boxes, one after another."""
    if boxes < 1:
        raise ToolError("There is nothing to pack.")
    for box in range(1, boxes + 1):
        await context.report_progress(box, boxes)
        await asyncio.sleep(0.05)
    return f"Packed {boxes}."


@server.tool()
async def ship(context: Context) -> str | InputRequiredResult:
    """Asks where the boxes should go."""
    question = "To which city?"
    if context.request_context.protocol_version < "2026":
        city = (await context.elicit(question, City)).data.value
    elif context.input_responses:
        city = context.input_responses["city"].content["value"]
    else:
        form = City.model_json_schema()
        params = ElicitRequestFormParams(message=question, requested_schema=form)
        return InputRequiredResult(input_requests={"city": ElicitRequest(params=params)})
    return f"Shipped to {city}."


@server.resource("courier://rates")
def rates() -> str:
    """What shipping costs."""
    return "Five a box."


(transport,) = sys.argv[1:]
if transport == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    path = "sse" if transport == "sse" else "mcp"
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/{path}", flush=True)
    app = server.sse_app() if transport == "sse" else server.streamable_http_app()
    config = uvicorn.Config(app, timeout_graceful_shutdown=1, log_level="warning")
    uvicorn.Server(config).run(sockets=[listener])
