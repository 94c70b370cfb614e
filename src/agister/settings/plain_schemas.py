"""Schemas so plain that they are valid at a glance.

Most are, and loading the validator only to hear that takes a seventh of a `check`. Whatever is in
any doubt is not plain, and goes to the validator.
"""

from collections.abc import Callable
from typing import Any

_DRAFTS = (
    "https://json-schema.org/draft/2020-12/schema",
    "http://json-schema.org/draft-07/schema#",
)
_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**31


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value)) and len({*value}) == len(value) > 0


def _are_types(value: Any) -> bool:
    return value in _TYPES or (_are_names(value) and all(name in _TYPES for name in value))


def _is_part(value: Any) -> bool:
    if not isinstance(value, dict):
        return isinstance(value, bool)
    return all(word in _KEYWORDS and _KEYWORDS[word](given) for word, given in value.items())


_KEYWORDS: dict[str, Callable[[Any], bool]] = {
    "type": _are_types,
    "properties": lambda value: isinstance(value, dict) and all(map(_is_part, value.values())),
    **dict.fromkeys(("title", "description"), _is_text),
    **dict.fromkeys(("required", "enum"), _are_names),
    **dict.fromkeys(("items", "additionalProperties"), _is_part),
    **dict.fromkeys(("minItems", "maxItems", "minLength", "maxLength"), _is_count),
    **dict.fromkeys(("minimum", "maximum"), _is_count),
}


def is_plain(schema: dict[str, Any]) -> bool:
    rest = dict(schema)
    return rest.pop("$schema", _DRAFTS[0]) in _DRAFTS and _is_part(rest)
