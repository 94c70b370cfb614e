"""Read a CLI's JSON leniently: a value of the wrong type counts as an absent one."""

from collections.abc import Iterable
from typing import Any

from agister.common.jsonvalues import MAX_DEPTH, parse_json

Json = dict[str, Any]

# An answer that is too deep must still arrive, with its cost, so that a repair can be asked for.
_MAX_EVENT_DEPTH = 2 * MAX_DEPTH


def parse_event(line: bytes) -> Json:
    """Return a line's JSON object. Anything else, such as a wrapper's banner, is an empty one."""
    try:
        is_object = line.lstrip().startswith(b"{")
        return as_dict(parse_json(line, _MAX_EVENT_DEPTH)) if is_object else {}
    except ValueError:
        return {}


def as_dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_dicts(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_str(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_strs(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def first_str(fields: Json, names: Iterable[str]) -> str:
    """Return the first of the named fields that is there."""
    return next((as_str(fields[name]) for name in names if name in fields), "")


def as_int(value: Any) -> int:
    """Return a count, or 0 for anything else."""
    return value if type(value) is int and 0 <= value < 2**53 else 0


def as_float(value: Any) -> float | None:
    """Return a cost or a time, or None for anything else."""
    return float(value) if type(value) in (int, float) and 0 <= value < 2**53 else None
