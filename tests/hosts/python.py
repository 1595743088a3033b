"""As typescript.mjs, with the official Python client.

usage: python.py legacy|modern stdio COMMAND [ARG]...
       python.py legacy|modern http|sse URL
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp_types import ElicitResult, Implementation

era, kind, target, *args = sys.argv[1:]
questions, progress = [], []


async def answer(context, params):
    questions.append(params.message)
    return ElicitResult(action="accept", content={"value": "Oslo"})


async def on_progress(done, total, message):
    progress.append(done)


async def main():
    if kind == "stdio":
        server = StdioServerParameters(command=target, args=args, env=dict(os.environ))
    else:
        server = sse_client(target) if kind == "sse" else target
    async with Client(
        server,
        mode="auto" if era == "modern" else "legacy",
        client_info=Implementation(name="python-host", version="1.0.0"),
        elicitation_callback=answer,
    ) as client:
        tools = await client.list_tools()
        packed = await client.call_tool("pack", {"boxes": 3}, progress_callback=on_progress)
        shipped = await client.call_tool("ship", {})
        refused = await client.call_tool("pack", {"boxes": 0})
        rates = await client.read_resource("courier://rates")
        seen = {
            "server": client.server_info.name,
            "tools": [tool.name for tool in tools.tools],
            "packed": packed.content[0].text,
            "progress": progress,
            "shipped": shipped.content[0].text,
            "questions": questions,
            "isError": refused.is_error,
            "rates": rates.contents[0].text,
        }
    print(json.dumps(seen))


asyncio.run(main())
