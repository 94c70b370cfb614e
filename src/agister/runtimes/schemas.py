"""Fit a JSON Schema to what a CLI accepts. The answer is still checked against the original."""

from collections.abc import Callable
from typing import Any

from agister.common.jsonvalues import as_text, parse_json
from agister.runtimes.coerce import Json, as_dict

_WRAPPER = "value"  # both CLIs need an object at the root
_MAPS = ("properties", "$defs", "definitions")
_LISTS = ("anyOf", "oneOf", "allOf")
_SINGLES = ("items", "additionalProperties")
_PLAIN = {
    *("type", "enum", "const", "required", "description", "title", "$ref"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "minLength", "maxLength", "uniqueItems"),
}
# Leaving these out would hide part of the answer's shape from the model.
_SHAPING = {
    *("prefixItems", "patternProperties", "if", "not", "dependentSchemas", "$dynamicRef"),
    *("dependentRequired", "dependencies", "contains", "propertyNames", "$anchor"),
}
_REFERABLE: tuple[list[str], ...] = ([], ["#", "$defs"], ["#", "definitions"])
_NOT_STRICT = ("minLength", "maxLength", "uniqueItems")
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


class _Unfit(Exception):
    """The schema cannot be adapted."""


def portable(schema: Any) -> Json | None:
    """Return the schema in keywords that every draft shares, or None if it needs others."""
    return _adapt(schema, lambda node: node)


def strict(schema: Any) -> Json | None:
    """Return the schema for OpenAI's strict mode: an optional field is required and nullable."""
    return _adapt(schema, _tighten)


def _adapt(schema: Any, change: Callable[[Json], Json]) -> Json | None:
    try:
        return _walk(_with_object_root(schema), change)
    except _Unfit:
        return None


def _is_wrapped(schema: Any) -> bool:
    return as_dict(schema).get("type") != "object" or any(key in schema for key in _LISTS)


def _with_object_root(schema: Any) -> Any:
    if not _is_wrapped(schema):
        return schema
    if not isinstance(schema, dict) or '"$ref": "#"' in as_text(schema):
        raise _Unfit
    shared = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    inner = {key: value for key, value in schema.items() if key not in shared}
    return {"type": "object", "properties": {_WRAPPER: inner}, "required": [_WRAPPER], **shared}


def _walk(node: Any, change: Callable[[Json], Json]) -> Json:
    if not isinstance(node, dict) or _SHAPING & node.keys():
        raise _Unfit
    if "$ref" in node and node["$ref"].split("/")[:-1] not in _REFERABLE:
        raise _Unfit
    result: Json = {}
    for key, value in node.items():
        if key in _MAPS:
            result[key] = {name: _walk(inner, change) for name, inner in value.items()}
        elif key in _LISTS:
            result[key] = [_walk(inner, change) for inner in value]
        elif key in _SINGLES and not isinstance(value, bool):
            result[key] = _walk(value, change)
        elif key.startswith("exclusive") and isinstance(value, bool):
            continue  # draft 4's form
        elif key in _PLAIN or key in _SINGLES:
            result[key] = value
    if "pattern" in node:  # each CLI has its own dialect, and refuses a pattern outside it
        hint = f"{node.get('description', '')} Must match the regular expression {node['pattern']}"
        result["description"] = hint.lstrip()
    return change(result)


def _tighten(node: Json) -> Json:
    node = {key: value for key, value in node.items() if key not in _NOT_STRICT}
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    if "oneOf" in node:
        node["anyOf"] = node.pop("oneOf")
    if "allOf" in node or not node.keys() & {"type", "enum", "const", "anyOf"}:
        raise _Unfit
    if "type" not in node and node.keys() & {"enum", "const"}:
        node["type"] = _type_of(node["enum"] if "enum" in node else [node["const"]])
    kinds = _types(node)
    if "array" in kinds and not isinstance(node.get("items"), dict):
        raise _Unfit
    if "object" not in kinds:
        return node
    properties, required = node.get("properties", {}), node.get("required", [])
    if not properties or node.get("additionalProperties") or set(required) - properties.keys():
        raise _Unfit  # strict mode cannot express a map with keys of the model's choosing
    nullable = {
        name: inner if name in required else {"anyOf": [inner, {"type": "null"}]}
        for name, inner in properties.items()
    }
    return node | {"properties": nullable, "required": [*properties], "additionalProperties": False}


def _type_of(values: list[Any]) -> str | list[str]:
    """Return the type of these values, which strict mode wants beside an `enum` or a `const`."""
    if not values or any(type(value) not in _SCALARS for value in values):
        raise _Unfit
    kinds = list(dict.fromkeys(_SCALARS[type(value)] for value in values))
    return kinds[0] if len(kinds) == 1 else kinds


def _types(node: Json) -> list[str]:
    kinds = node.get("type", [])
    return [kinds] if isinstance(kinds, str) else list(kinds)


def _takes_null(node: Json) -> bool:
    return None in node["enum"] if "enum" in node else "null" in _types(node)


def restore(answer: str, schema: Any, *, was_strict: bool) -> str:
    """Undo the adaptation in an answer."""
    try:
        value = parse_json(answer)
    except ValueError:
        return answer
    if _is_wrapped(schema) and as_dict(value).keys() == {_WRAPPER}:
        value = value[_WRAPPER]
    if was_strict:
        value = _drop_nulls(value, [schema], schema)
    return as_text([value])[1:-1]


def _alternatives(nodes: list[Any], root: Json) -> list[Json]:
    alternatives: list[Json] = []
    pending = [as_dict(node) for node in nodes]
    while pending:
        node = pending.pop()
        if any(node is seen for seen in alternatives):
            continue
        alternatives.append(node)
        pending += map(as_dict, (*node.get("anyOf", ()), *node.get("oneOf", ())))
        if "$ref" in node:
            target = root
            for part in node["$ref"].split("/")[1:]:
                target = as_dict(target.get(part))
            pending.append(target)
    return alternatives


def _drop_nulls(value: Any, nodes: list[Any], root: Json) -> Any:
    options = _alternatives(nodes, root)
    if isinstance(value, list):
        return [_drop_nulls(item, [node.get("items") for node in options], root) for item in value]
    if not isinstance(value, dict):
        return value
    options = [node for node in options if value.keys() <= node.get("properties", {}).keys()]
    result = {}
    for name, item in value.items():
        inner = [node["properties"][name] for node in options]
        required = any(name in node.get("required", ()) for node in options)
        may_be_null = any(map(_takes_null, _alternatives(inner, root)))
        if item is not None or not options or required or may_be_null:
            result[name] = _drop_nulls(item, inner, root)
    return result
