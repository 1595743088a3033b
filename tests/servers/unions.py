"""Pydantic's unions. Each tool names the type that it was given."""

import logging
from typing import Annotated, Literal

from mcp.server import MCPServer
from pydantic import BaseModel, Field

server = MCPServer("unions")


class Circle(BaseModel):
    kind: Literal["circle"] = "circle"
    radius: float = 1


class Square(BaseModel):
    kind: Literal["square"] = "square"
    side: float = 2


CIRCLE = Circle()


@server.tool()
def plain(value: Circle | Square = CIRCLE) -> str:
    return f"got {type(value).__name__}"


@server.tool()
def tagged(value: Annotated[Circle | Square, Field(discriminator="kind")]) -> str:
    return f"got {type(value).__name__}"


@server.tool()
def optional(value: Annotated[Circle | Square, Field(discriminator="kind")] | None = None) -> str:
    return f"got {type(value).__name__}"


@server.tool()
def scalar(value: int | str = 5) -> str:
    return f"got {value!r}"


@server.tool()
def broken() -> str:
    try:
        return {}["2**10 + 3**2"]
    except KeyError:
        logging.getLogger("unions").exception("It broke")
        raise


server.run()
