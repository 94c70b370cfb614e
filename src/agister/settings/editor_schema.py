"""A JSON Schema for each kind of document, made from the types that read it."""

import inspect
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from agister.common.durations import PATTERN
from agister.settings.formats.base import Argv, Duration, Expression, Pause
from agister.settings.formats.inputs import Param
from agister.settings.formats.kinds import TYPES
from agister.settings.formats.retired import OBSOLETE
from agister.settings.parse.convert import choices_of, fields_of, is_struct

Json = dict[str, Any]
_TEXT: Json = {"type": ["string", "number", "boolean"]}  # a number where text goes is its text


def editor_schema(kind: str) -> Json:
    """Make a kind's schema. It requires no field, since any file may be a partial."""
    definitions: Json = {}
    schema = _struct(TYPES[kind], definitions)
    schema["properties"]["schema"] = {"const": f"agister.{kind}/v1alpha1"}
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": f"Agister {kind}"}
    return head | schema | ({"definitions": definitions} if definitions else {})


def _of(kind: Any, definitions: Json) -> Json:
    kind, *others = choices_of(kind)
    if others:
        return {"anyOf": [_of(choice, definitions) for choice in (kind, *others)]}
    origin, arguments = get_origin(kind), get_args(kind)
    if is_struct(kind):
        if kind.__name__ not in definitions:
            definitions[kind.__name__] = {}  # a type may hold itself
            definitions[kind.__name__] = _struct(kind, definitions)
        return {"$ref": f"#/definitions/{kind.__name__}"}
    if origin is dict:
        return {"type": "object", "additionalProperties": _of(arguments[1], definitions)}
    if origin is list:
        return {"type": "array", "items": _of(arguments[0], definitions)}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is Annotated:
        bounds = {"minimum": arguments[1].ge, "exclusiveMinimum": arguments[1].gt}
        bounds["maximum"] = arguments[1].le
        number = {"type": "integer" if arguments[0] is int else "number"}
        return number | {name: bound for name, bound in bounds.items() if bound is not None}
    duration = {
        "type": ["string", "number"],
        "pattern": PATTERN,
        "examples": ["90s", "10m", "1h30m"],
    }
    plain: dict[Any, Json] = {
        Any: {},
        str: _TEXT,
        Expression: _TEXT,
        bool: {"type": "boolean"},
        Duration: duration,
        Pause: duration,
        Argv: {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]},
    }
    return plain[kind]


def _forms(kind: Any, definitions: Json) -> list[Json]:
    """List the forms of a field's value. An expression beside a number can only be text."""
    first, *others = choices_of(kind)
    if others == [Expression]:
        return [_of(first, definitions), {"type": "string"}]
    if others == [dict[str, Any]]:  # an output's schema, by name or written out
        return [_of(first, definitions), {"type": "object"}]
    return [_of(kind, definitions)]


def _struct(kind: type[msgspec.Struct], definitions: Json) -> Json:
    properties: Json = {}
    config = kind.__struct_config__
    if config.tag_field:
        properties[config.tag_field] = {"const": config.tag}
    for name, info in fields_of(kind).items():
        forms = _forms(info.type, definitions)
        properties[name] = {"anyOf": [*forms, {"type": "null"}]}  # null unsets
        if isinstance(info.default, str | int | float):
            properties[name]["default"] = info.default
    properties |= {name: {"deprecated": True} for owner, name in OBSOLETE if owner is kind}
    described = {"description": inspect.cleandoc(kind.__doc__)} if kind.__doc__ else {}
    shape = ["object", "null"] if kind is Param else "object"
    return described | {"type": shape, "properties": properties, "additionalProperties": False}
