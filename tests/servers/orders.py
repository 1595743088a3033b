"""A FastMCP server over SQLite, in two releases.

usage: orders.py [stdio|http]

ORDERS_RELEASE=2 changes order 42's total from 99.50 to 74.75, and reverses the list of orders.
ORDERS_RECORD names a file that gets a line of JSON for each call, read and prompt.
"""

import json
import os
import socket
import sqlite3
import sys
import uuid
from datetime import UTC, datetime

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.middleware import Middleware
from mcp_types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult

RELEASE = os.environ.get("ORDERS_RELEASE", "1")
READ_ONLY = {"readOnlyHint": True}

database = sqlite3.connect(":memory:", check_same_thread=False)
database.row_factory = sqlite3.Row
database.executescript("""
    CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customerId INTEGER, total REAL, status TEXT);
    INSERT INTO customers VALUES (7, 'Ada'), (8, 'Grace');
    INSERT INTO orders VALUES (41, 8, 12.25, 'open'), (42, 7, 99.50, 'paid'), (43, 7, 5, 'open');
""")
if RELEASE == "2":
    database.execute("UPDATE orders SET total = 74.75 WHERE id = 42")


class Recording(Middleware):
    async def on_request(self, context, call_next):
        path = os.environ.get("ORDERS_RECORD")
        if path and context.method in ("tools/call", "resources/read", "prompts/get"):
            message = context.message
            name = getattr(message, "name", None) or str(message.uri)
            arguments = getattr(message, "arguments", None)
            line = json.dumps({"method": context.method, "name": name, "arguments": arguments})
            with open(path, "a") as record:
                print(line, file=record)
        return await call_next(context)


server = FastMCP("orders", version=RELEASE, middleware=[Recording()])


def row(table: str, id: int) -> dict:
    found = database.execute(f"SELECT * FROM {table} WHERE id = ?", (id,)).fetchone()
    if found is None:
        raise ToolError(f"There is no {id} among the {table}.")
    return dict(found)


@server.tool(annotations=READ_ONLY)
async def get_order(id: int) -> dict:
    """Finds an order by its number."""
    return row("orders", id)


@server.tool(annotations=READ_ONLY)
async def list_orders() -> dict:
    """Lists the orders, the oldest first."""
    direction = "DESC" if RELEASE == "2" else "ASC"
    rows = database.execute(f"SELECT id, status FROM orders ORDER BY id {direction}")
    return {"orders": [dict(it) for it in rows]}


@server.tool(annotations=READ_ONLY)
async def get_customer(id: int) -> dict:
    """Finds a customer by their number."""
    return row("customers", id)


@server.tool(annotations=READ_ONLY)
async def get_status() -> dict:
    """Counts the open orders, and says when it did."""
    (count,) = database.execute("SELECT count(*) FROM orders WHERE status = 'open'").fetchone()
    return {"open": count, "time": datetime.now(UTC).isoformat(), "requestId": str(uuid.uuid4())}


@server.tool(annotations={"readOnlyHint": False, "destructiveHint": True})
async def cancel_order(id: int) -> dict:
    """Cancels an order."""
    database.execute("UPDATE orders SET status = 'cancelled' WHERE id = ?", (id,))
    return row("orders", id)


@server.tool(annotations=READ_ONLY)
async def quote_delivery(id: int, context: Context) -> dict | InputRequiredResult:
    """Asks where an order should go, and says what that would cost."""
    question = "To which city?"
    if context.request_context.protocol_version < "2026":
        answer = await context.elicit(question, response_type=str)
        city = answer.data if answer.action == "accept" else None
    elif context.input_responses:
        city = (context.input_responses["city"].content or {}).get("value")
    else:
        form = {"type": "object", "properties": {"value": {"type": "string"}}}
        params = ElicitRequestFormParams(message=question, requested_schema=form)
        return InputRequiredResult(input_requests={"city": ElicitRequest(params=params)})
    return {"order": id, "city": city, "price": len(city) if city else None}


@server.resource("docs://handbook", mime_type="text/markdown")
def handbook() -> str:
    """How orders are handled."""
    return "# Handbook\n\nPaid orders ship the next day."


@server.prompt()
def reorder(part: str) -> str:
    """Asks for more of a part."""
    return f"Order more of this part: {part}."


if sys.argv[1:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    # asyncio leaves this out for a socket that it did not make, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    server.run("http", sockets=[listener], show_banner=False)
else:
    server.run(show_banner=False)
