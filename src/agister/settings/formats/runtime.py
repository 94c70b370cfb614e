"""The format of a runtime mapping."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Literal

from agister.settings.formats.base import Fields, Header


class Primitive(Fields, frozen=True, kw_only=True):
    """A tool or a mode, and what it really grants."""

    grants: list[str]
    if_allowed: list[str] = []
    verified: list[str] = []


class Primitives(Fields, frozen=True, kw_only=True):
    select: Literal["any", "one"] = "any"
    items: dict[str, Primitive] = {}


class Runtime(Header, frozen=True, kw_only=True):
    """Maps permissions to what an agent CLI offers."""

    adapter: str
    contract: str | None = None
    efforts: list[str] = []
    primitives: Primitives = Primitives()
