"""Check a value against a JSON Schema."""

from typing import Any

from agister.common.text import one_line

_MAX_ERRORS = 10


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
