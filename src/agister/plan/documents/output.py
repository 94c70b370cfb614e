"""Resolve the schema of a process's output: one that it names, or one that it holds."""

import re
from typing import Any

from agister.common.text import suggest
from agister.plan.cursor import Cursor
from agister.plan.documents.schema_slips import schema_slips
from agister.plan.expressions.parser import strings_in
from agister.settings.formats.process import Output
from agister.settings.json_schemas import schema_fault
from agister.settings.problems import ODD_SPACE, ODD_SPACE_FIX

_SAY_WHAT_FITS = ("type", "properties", "items", "enum", "const", "$ref", "anyOf", "oneOf", "allOf")
_TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
_TYPE_HABITS = {
    "str": "string",
    "text": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
    "map": "object",
}


def resolve_schema(here: Cursor, output: Output) -> Any:
    """Return the schema. None is text output, or a schema that is missing or broken."""
    if output.schema is None:
        return {} if output.format == "json" else None
    if output.format == "text":
        here.refuse("is of no use with text output", "set output.format: json")
    if isinstance(output.schema, dict):
        return _inline(here, output.schema)
    if output.schema.lstrip().startswith("{"):
        here.refuse("is a schema written as text", "leave out the quotes, or the |, around it")
        return None
    return here.load("schema", output.schema)


def _inline(here: Cursor, schema: dict[str, Any]) -> dict[str, Any] | None:
    for path, text in strings_in(schema):
        if re.search(f"^{ODD_SPACE}|{ODD_SPACE}$", text):
            here.at(*path).refuse(f"{text!r} starts or ends with a space", ODD_SPACE_FIX)
            return None
    if schema and schema.keys().isdisjoint(_SAY_WHAT_FITS):
        first = next(iter(schema))
        fix = f"write a JSON Schema: {{type: object, properties: {{{first}: {{type: string}}}}}}"
        here.refuse("has no type or properties, so any answer would fit it", fix)
        return None
    if fault := schema_fault(schema):
        path, message = fault
        assert here.document.node
        written = here.document.node.nearest((*here.document.within, *here.path, *path)).plain()
        here.at(*path).refuse(message, _fix(path[-2:], written))
        return None
    slips = list(schema_slips(schema))
    for path, message, fix in slips:
        here.at(*path).refuse(message, fix)
    return None if slips else schema


def _fix(keys: tuple[str | int, ...], written: Any) -> str:
    """Suggest a fix for what is `written` at a path that ends in `keys`."""
    if keys[:-1] == ("properties",) and isinstance(written, str):
        return f"write {{type: {_TYPE_HABITS.get(written, written)}}}"
    if keys[-1:] == ("required",):
        return "list the names beside properties, as required: [name]"
    if keys[-1:] == ("type",):
        for word in written if isinstance(written, list) else [written]:
            if word is None:
                return 'write "null" in quotes'
            if word not in _TYPES:
                return suggest(_TYPE_HABITS.get(str(word), str(word)), _TYPES)
    return "correct it; a $ref may only point inside this schema"
