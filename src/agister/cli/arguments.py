"""From parsed flags to the values that several commands share."""

from argparse import Namespace
from typing import Any

from agister.common.errors import AgisterError


def pairs(flag: str, given: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in given:
        name, equals, value = item.partition("=")
        if not name or not equals:
            raise AgisterError(f"{flag} {item[:60]!r} has no name; write {flag} NAME=VALUE")
        if name in found:
            raise AgisterError(f"{flag} {name} is given twice; give it once")
        found[name] = value
    return found


def marks_of(args: Namespace) -> dict[str, Any]:
    return {"label": args.label, "tags": args.tag, "metadata": pairs("--metadata", args.metadata)}
