"""The JSON Schemas that outputs are checked against."""

import json
from typing import Any

from agister.common.jsonvalues import parse_json
from agister.common.text import one_line
from agister.settings.parse.nodes import MAX_DEPTH, TOO_DEEP, Source
from agister.settings.problems import Problem, Unreadable, paste_fix

_MOST_ERRORS = 10
_EXAMPLE = 'write an object, such as {"type": "object"}'


def _validator(schema: Any) -> Any:
    import jsonschema_rs

    return jsonschema_rs.validator_for(schema, offline=True)  # or it would fetch each $ref


def read_schema(text: str, source: Source) -> Any:
    def stop(line: int, field: str, message: str, fix: str) -> Unreadable:
        return Unreadable(Problem(source.path, line, field, message, fix))

    if not text.strip():
        raise stop(1, "", "is empty", _EXAMPLE)
    try:
        schema = parse_json(text)
    except ValueError as error:
        if "nested too deeply" in str(error):
            raise stop(1, "", TOO_DEEP, "flatten it") from None
        line, said = (
            (error.lineno, error.msg) if isinstance(error, json.JSONDecodeError) else (1, error)
        )
        fix = paste_fix(text, line) or "JSON has no comments, trailing commas or single quotes"
        raise stop(line, "", f"is not valid JSON ({said})", fix) from None
    if not isinstance(schema, dict):
        raise stop(1, "", "is not a JSON Schema", _EXAMPLE)
    if depth_of(schema) > MAX_DEPTH:
        raise stop(1, "", TOO_DEEP, "flatten it")
    try:
        _validator(schema)
    except Exception as error:  # the library raises several unrelated types
        path = [str(part) for part in getattr(error, "instance_path", ())]
        said = one_line(getattr(error, "message", str(error)))
        fix = "correct it; a $ref may only point inside this file"
        field = ".".join(path)
        raise stop(
            _line_of(text, path), field, f"is not a valid JSON Schema ({said})", fix
        ) from None
    return schema


def depth_of(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list | tuple)]:
        depth += 1
        level = [i for item in level for i in (item.values() if isinstance(item, dict) else item)]
    return depth


def _line_of(text: str, path: list[str]) -> int:
    at = 0
    for key in path:
        at = max(text.find(f'"{key}"', at), at)
    return text.count("\n", 0, at) + 1


def violations(schema: Any, value: Any) -> list[str]:
    found = []
    try:
        for error in _validator(schema).iter_errors(value):
            where = "".join(f"/{part}" for part in error.instance_path) or "the top level"
            found.append(f"at {where}: {one_line(error.message, 300)}")
            if len(found) == _MOST_ERRORS:
                break
    except ValueError as error:  # such as nesting that is too deep to check
        found.append(one_line(str(error)))
    return found
