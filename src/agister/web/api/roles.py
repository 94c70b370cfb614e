"""The roles of a council's seats, and their tools."""

from typing import Annotated

from msgspec import Meta, Struct

from agister.plan.council_tools import NAMES, ROLES, SILENT_ROLES, default_tools
from agister.record.council import MODES
from agister.web.api.openapi import failures, read_route


class Role(Struct, kw_only=True):
    name: Annotated[str, Meta(description="Any role that is not listed counts as `member`")]
    debates: bool
    tools: Annotated[list[str], Meta(description="Its default tools in `research` mode")]
    tools_by_mode: dict[str, list[str]]


class Roles(Struct, kw_only=True):
    roles: list[Role]
    tools: Annotated[list[str], Meta(description="All that a seat may name")]


@read_route("/roles", responses=failures())
def list_roles() -> Roles:
    """Each role of a council's seats, with the tools that it has by default."""
    roles = [
        Role(
            name=name,
            debates=name not in SILENT_ROLES,
            tools=default_tools(name, "research"),
            tools_by_mode={mode: default_tools(name, mode) for mode in MODES},
        )
        for name in ROLES
    ]
    return Roles(roles=roles, tools=list(NAMES))
