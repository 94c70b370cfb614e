"""Find what is valid in a JSON Schema written inline, and cannot be what its author meant."""

import re
from collections.abc import Iterator
from typing import Any

from agister.common.text import suggest
from agister.plan.expressions.parser import strings_in
from agister.settings.json_schemas import violations
from agister.settings.parse.nodes import Path

_HOLD_NAMED = (
    *("properties", "patternProperties", "dependentSchemas", "dependencies"),
    *("$defs", "definitions"),
)
_HOLD_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "contentSchema"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)
_KEYWORDS = (
    *_HOLD_NAMED,
    *_HOLD_SCHEMAS,
    *("type", "enum", "const", "required", "dependentRequired", "minProperties", "maxProperties"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "pattern", "format", "contentEncoding", "contentMediaType"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
)
# What generators and editors add to a schema. These check nothing, and nobody expects them to.
_NOTES = ("discriminator", "example", "markdownDescription", "propertyOrdering")
_NULL_FIX = 'list "null" among its types, as in type: [string, "null"]'
_UNKNOWN_FIX = "put a field of the answer under properties, and quote text that holds a comma"


def schema_slips(schema: dict[str, Any]) -> Iterator[tuple[Path, str, str]]:
    """Yield the path, message and fix of each slip in a valid schema."""
    for path, text in strings_in(schema):
        if re.search(r"\$\{\s*(param|value|steps|item|loop)\b", text):
            yield (
                path,
                "is never interpolated",
                "write the text itself; to keep ${...}, use a file in schemas/",
            )
    for path, part in _parts(schema, ()):
        for key in part:
            if key not in (*_KEYWORDS, *_NOTES) and not key.startswith(("$", "x-")):
                message = "is not a JSON Schema keyword, so it would be ignored"
                fix = _NULL_FIX if key == "nullable" else suggest(key, _KEYWORDS, _UNKNOWN_FIX)
                yield (*path, key), message, fix
        if "type" in part and "enum" in part:
            kind = {"type": part["type"]}
            if all(violations(kind, value) for value in part["enum"]):
                message = f"has no value of type {part['type']}, so no answer would fit"
                yield (*path, "enum"), message, "change the type, or quote the values"


def _parts(schema: Any, path: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    if isinstance(schema, list):
        for index, inner in enumerate(schema):
            yield from _parts(inner, (*path, index))
    elif isinstance(schema, dict):
        yield path, schema
        for key, value in schema.items():
            if key in _HOLD_SCHEMAS:
                yield from _parts(value, (*path, key))
            elif key in _HOLD_NAMED and isinstance(value, dict):
                for name, inner in value.items():
                    yield from _parts(inner, (*path, key, name))
