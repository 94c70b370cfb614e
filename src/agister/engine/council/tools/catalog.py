"""Every tool, from the modules of this package.

A module may list `TOOLS`, and also:
- `FOLLOW_UPS`, each asked after an answer whose moves need no reply. A text gives another turn.
- `ENDINGS`, each awaited when a call has ended in any way, even if it was taken from the record.
"""

import pkgutil
from collections.abc import Awaitable, Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from agister.engine.council.tools.tool import Caller, Tool
from agister.engine.steps.companion import OfferedTool


@cache
def _listed(name: str) -> list[Any]:
    found = sorted(module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    modules = (import_module(f"{__package__}.{module}") for module in found)
    return [entry for module in modules for entry in getattr(module, name, ())]


def tools() -> dict[str, Tool]:
    return {tool.name: tool for tool in _listed("TOOLS")}


def follow_ups() -> list[Callable[[Caller, Any], Awaitable[str | None]]]:
    return _listed("FOLLOW_UPS")


def endings() -> list[Callable[[Caller], Awaitable[None]]]:
    return _listed("ENDINGS")


@cache
def offered(name: str) -> OfferedTool:
    tool = tools()[name]
    (root,), parts = msgspec.json.schema_components([tool.arguments], ref_template="{name}")
    return OfferedTool(name, tool.description, _inlined(root, parts))


def _inlined(node: Any, parts: dict[str, Any]) -> Any:
    """Replace references by their targets, since not every CLI follows a `$ref`."""
    if isinstance(node, list):
        return [_inlined(each, parts) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        target = {key: value for key, value in parts[node["$ref"]].items() if key != "title"}
        node = target | {key: value for key, value in node.items() if key != "$ref"}
    return {key: _inlined(value, parts) for key, value in node.items()}
