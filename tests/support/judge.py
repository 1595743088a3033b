"""Says whether the Python SDK's client accepts a server. It stays up, since it is slow to import.

Each line in is {id, url, era, steps, seconds}. Each line out is {id, error}, with null for no error.
"""

import json
import logging
import ssl
import sys
import warnings

import anyio
import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client

# Never used on loopback, but a client that is given none takes long to build its own.
TLS = ssl.create_default_context()


async def every_page(fetch):
    page = await fetch()
    while page.next_cursor is not None:
        page = await fetch(cursor=page.next_cursor)


async def listen(client, wanted):
    async with client.listen(
        tools_list_changed=wanted["toolsListChanged"],
        prompts_list_changed=wanted["promptsListChanged"],
        resources_list_changed=wanted["resourcesListChanged"],
        resource_subscriptions=wanted["resourceSubscriptions"],
    ):
        pass


STEPS = {
    "ping": lambda client: client.send_ping(),
    "logging/setLevel": lambda client, it: client.set_logging_level(it["level"]),
    "tools/list": lambda client: every_page(client.list_tools),
    "tools/call": lambda client, it: client.call_tool(it["name"], it["arguments"]),
    "resources/list": lambda client: every_page(client.list_resources),
    "resources/templates/list": lambda client: every_page(client.list_resource_templates),
    "resources/read": lambda client, it: client.read_resource(it["uri"]),
    "resources/subscribe": lambda client, it: client.subscribe_resource(it["uri"]),
    "resources/unsubscribe": lambda client, it: client.unsubscribe_resource(it["uri"]),
    "prompts/list": lambda client: every_page(client.list_prompts),
    "prompts/get": lambda client, it: client.get_prompt(it["name"], it["arguments"]),
    "completion/complete": lambda client, it: client.complete(
        types.PromptReference(**it["ref"]), it["argument"]
    ),
    "subscriptions/listen": listen,
}


async def visit(url, era, steps, seconds):
    # Pinned to a modern version, the client would never send server/discover.
    mode = "legacy" if era == "legacy" else "auto"
    with anyio.fail_after(seconds):
        async with (
            httpx2.AsyncClient(verify=TLS, trust_env=False, timeout=None) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            for method, *params in steps:
                await STEPS[method](client, *params)


async def judge(case):
    number, error = case.pop("id"), None
    try:
        await visit(**case)
    except Exception as thrown:  # noqa: BLE001 - whatever it throws is the answer.
        while isinstance(thrown, ExceptionGroup):
            thrown = thrown.exceptions[0]
        error = f"{type(thrown).__name__}: {thrown}"
    print(json.dumps({"id": number, "error": error}), flush=True)


async def main():
    print(json.dumps({"id": "ready"}), flush=True)
    async with anyio.create_task_group() as group:
        async for line in anyio.wrap_file(sys.stdin):
            group.start_soon(judge, json.loads(line))


logging.disable()
warnings.simplefilter("ignore")
anyio.run(main)
