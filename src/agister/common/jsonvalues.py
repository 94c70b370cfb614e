"""JSON from outside programs, and JSON values as text."""

import json
from collections.abc import Callable
from typing import Any

import msgspec


def parse_json(data: bytes | str) -> Any:
    """Strict JSON, except that broken Unicode is replaced. Raises ValueError."""
    try:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeError):
            # JavaScript programs emit half a surrogate pair when they cut a string short.
            text = data.decode(errors="replace") if isinstance(data, bytes) else data
            value = json.loads(text, parse_constant=_refuse, parse_float=_finite)
            return map_strings(value, encodable)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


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
    """Text stays as it is; anything else becomes JSON."""
    if isinstance(value, str):
        return str(value)
    return json.dumps(value, ensure_ascii=False, indent=indent)
