"""JSON on its way in and out. What has come in is valid Unicode, and of bounded depth."""

import json
import re
from collections.abc import Callable
from typing import Any

import msgspec

from agister.common.exact_text import readable

MAX_DEPTH = 250  # of any value from outside; code that recurses through one relies on this
MAX_STORED_DEPTH = MAX_DEPTH + 50  # with room for the outputs and the event around such a value

# JavaScript programs emit half a surrogate pair when they cut a string short. An escaped backslash
# and a whole pair are matched too, to be stepped over.
_SURROGATE = re.compile(r"\\u[dD]")
_HALF_PAIR = re.compile(
    r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__("it is nested too deeply")


def parse_json(data: bytes | str, max_depth: int = MAX_DEPTH) -> Any:
    """Parse strict JSON, replacing broken Unicode. Raises ValueError, such as TooDeep."""
    text = readable(data) if isinstance(data, str) else data.decode(errors="replace")
    if _SURROGATE.search(text):
        text = _HALF_PAIR.sub(lambda escape: r"\u003f" if escape[1] else escape[0], text)
    try:
        value = _parsed(text)
    except RecursionError:
        raise TooDeep from None
    if text.count("[") + text.count("{") > max_depth and is_deeper_than(value, max_depth):
        raise TooDeep
    return value


def plain_json(value: object) -> Any:
    """Return any value as lists, maps and readable text, which can always be encoded."""
    return map_strings(msgspec.to_builtins(value, enc_hook=str), readable)


def is_deeper_than(value: Any, max_depth: int) -> bool:
    """Whether lists and maps nest more than `max_depth` levels in a JSON value."""
    level = [value]
    for _ in range(max_depth):
        parents = (each for each in level if isinstance(each, dict | list | tuple))
        level = [x for each in parents for x in (each.values() if isinstance(each, dict) else each)]
        if not level:
            return False
    return any(isinstance(each, dict | list | tuple) for each in level)


def _parsed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        json.loads(text, parse_constant=_refuse)  # its error names the line and column
        raise ValueError(error) from None


def _refuse(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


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
