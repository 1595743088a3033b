"""Logs its key through rich, which wraps long lines, and through the standard library."""

import json
import logging
import os
import sys
from urllib.parse import quote

from mcp.server import MCPServer
from rich.console import Console
from rich.logging import RichHandler

key = os.environ["SHOP_KEY"]
password = os.environ["SHOP_LOGIN"]
log = logging.getLogger("shop")
log.propagate = False
for width in (50, 61, 80):
    log.handlers = [
        RichHandler(console=Console(stderr=True, width=width, force_terminal=width == 80))
    ]
    log.warning("using %s for the shop", key)
log.handlers = [logging.StreamHandler(sys.stderr)]
log.warning("%r", {"login": password, "object_key": "invoices/7.pdf", "db_password": "tiger-lily"})
log.warning("%s %s %r", json.dumps({"as": password}), quote(password), password.encode())

MCPServer("leaky").run()
