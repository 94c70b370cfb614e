"""JSON from outside programs, and JSON values as text."""

import json
from collections.abc import Callable
from typing import Any

import msgspec

# Code that recurses through a parsed value relies on this. An answer or a param may have 200
# levels, and the rest is room for the event or message around it.
MAX_DEPTH = 250


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__("it is nested too deeply")


def parse_json(data: bytes | str) -> Any:
    """Parse strict JSON, replacing broken Unicode. Raises ValueError, such as TooDeep."""
    raw = data.encode(errors="replace") if isinstance(data, str) else data
    try:
        try:
            value = msgspec.json.decode(raw)
        except (msgspec.DecodeError, UnicodeError):
            # JavaScript programs emit half a surrogate pair when they cut a string short.
            text = raw.decode(errors="replace")
            value = json.loads(text, parse_constant=_refuse, parse_float=_finite)
            value = map_strings(value, encodable)
    except RecursionError:
        raise TooDeep from None
    if raw.count(b"[") + raw.count(b"{") > MAX_DEPTH and is_deeper_than(value, MAX_DEPTH):
        raise TooDeep
    return value


def is_deeper_than(value: Any, max_depth: int) -> bool:
    """Whether lists and maps nest more than `max_depth` levels in a JSON value."""
    level = [value]
    for _ in range(max_depth):
        parents = (each for each in level if isinstance(each, dict | list | tuple))
        level = [x for each in parents for x in (each.values() if isinstance(each, dict) else each)]
        if not level:
            return False
    return any(isinstance(each, dict | list | tuple) for each in level)


def _refuse(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


def _finite(text: str) -> float:
    if abs(number := float(text)) == float("inf"):
        _refuse(text)
    return number


def encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


def as_text(value: Any, indent: int | None = None) -> str:
    """Return text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return str(value)
    return json.dumps(value, ensure_ascii=False, indent=indent)
