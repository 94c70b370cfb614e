"""Check a value against a JSON Schema."""

from typing import Any

from agister.common.text import one_line

_MAX_ERRORS = 10


def validator_for(schema: Any) -> Any:
    import jsonschema_rs

    return jsonschema_rs.validator_for(schema, offline=True)  # or it would fetch each $ref


def depth_of(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list | tuple)]:
        depth += 1
        level = [i for item in level for i in (item.values() if isinstance(item, dict) else item)]
    return depth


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
