"""Read a JSON Schema from schemas/, and check a value against one."""

from typing import Any

from agister.common.jsonvalues import TooDeep, is_deeper_than, parse_json
from agister.common.text import one_line
from agister.settings.parse.nodes import MAX_DEPTH, TOO_DEEP, Path, SettingsFile
from agister.settings.problems import paste_fix

_MAX_ERRORS = 10
_EXAMPLE = 'write an object, such as {"type": "object"}'


def validator_for(schema: Any) -> Any:
    import jsonschema_rs

    return jsonschema_rs.validator_for(schema, offline=True)  # or it would fetch each $ref


def violations(schema: Any, value: Any) -> list[str]:
    messages = []
    try:
        for error in validator_for(schema).iter_errors(value):
            where = "".join(f"/{part}" for part in error.instance_path) or "the top level"
            messages.append(f"at {where}: {one_line(error.message, 300)}")
            if len(messages) == _MAX_ERRORS:
                break
    except ValueError as error:  # such as nesting that is too deep to check
        messages.append(one_line(str(error)))
    return messages


def read_schema(text: str, source: SettingsFile) -> Any:
    if not text.strip():
        raise source.unreadable(1, "is empty", _EXAMPLE)
    try:
        schema = parse_json(text)
    except TooDeep:
        raise source.unreadable(1, *TOO_DEEP) from None
    except ValueError as error:
        line, why = getattr(error, "lineno", 1), getattr(error, "msg", error)
        fix = paste_fix(text, line) or "JSON has no comments, trailing commas or single quotes"
        raise source.unreadable(line, f"is not valid JSON ({why})", fix) from None
    if not isinstance(schema, dict):
        raise source.unreadable(1, "is not a JSON Schema", _EXAMPLE)
    if is_deeper_than(schema, MAX_DEPTH):
        raise source.unreadable(1, *TOO_DEEP)
    if fault := schema_fault(schema):
        path, fix = [*map(str, fault[0])], "correct it; a $ref may only point inside this file"
        raise source.unreadable(_line_of(text, path), fault[1], fix, ".".join(path))
    return schema


def schema_fault(schema: Any) -> tuple[Path, str] | None:
    """Return where a schema is not valid, and why."""
    try:
        validator_for(schema)
    except Exception as error:  # the library raises several unrelated types
        why = one_line(getattr(error, "message", str(error)))
        return tuple(getattr(error, "instance_path", ())), f"is not a valid JSON Schema ({why})"
    return None


def _line_of(text: str, path: list[str]) -> int:
    at = 0
    for key in path:
        at = max(text.find(f'"{key}"', at), at)
    return text.count("\n", 0, at) + 1
