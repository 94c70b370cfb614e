"""The format of a runtime mapping."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Literal

from agister.settings.formats.base import Fields, Header


class Primitive(Fields, frozen=True, kw_only=True):
    """A tool or mode of an agent CLI, and the permissions that it grants."""

    grants: list[str]
    if_allowed: list[str] = []
    verified: list[str] = []


class Primitives(Fields, frozen=True, kw_only=True):
    select: Literal["any", "one"] = "any"
    items: dict[str, Primitive] = {}


class Runtime(Header, frozen=True, kw_only=True):
    """Maps Agister's permissions to the tools or modes of an agent CLI."""

    adapter: str
    contract: str | None = None
    efforts: list[str] = []
    primitives: Primitives = Primitives()
