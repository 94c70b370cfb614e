"""Give an expression its value, and fill in a template."""

from itertools import islice
from typing import Any

from agister.common.errors import RunError
from agister.common.jsonvalues import as_text
from agister.common.text import shorten
from agister.plan.expressions.allowance import Allowance, OverLimit, check_length, check_result
from agister.plan.expressions.parser import Expression, split
from agister.plan.expressions.references import Names, chain, follow, preview, values_read

_MAX_SHOWN = 20


class Text(str):
    """A file's text, which the caller passed in place of its path."""


def render(template: Any, names: Names) -> Any:
    """Fill each `${...}`, at any depth. A string that is exactly one keeps the value's type."""
    try:
        value = _fill(template, names, Allowance())
        if isinstance(template, dict | list):
            check_result(value)
    except OverLimit as error:
        cause = f"`{shorten(as_text(template), 200)}` failed: {error}"
        raise RunError("expression", cause) from None
    return value


def _fill(template: Any, names: Names, allowance: Allowance) -> Any:
    """Fill a template. Its expressions share an allowance, or many would have no limit."""
    if isinstance(template, dict):
        return {key: _fill(item, names, allowance) for key, item in template.items()}
    if isinstance(template, list):
        return [_fill(item, names, allowance) for item in template]
    if not isinstance(template, str):
        return template
    values = [p if isinstance(p, str) else evaluate(p, names, allowance) for p in split(template)]
    if len(values) == 1:
        return values[0]
    items, characters = allowance.visit(values)
    check_length(characters)
    allowance.allocate(characters + 8 * items)
    return "".join(map(as_text, values))


def render_text(template: str, names: Names) -> str:
    return as_text(render(template, names))


def as_param(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {"text"}:
        return Text(as_text(value["text"]))
    return value


def _failure(expression: Expression, names: Names, problem: str) -> RunError:
    read = islice(values_read(expression, names).items(), _MAX_SHOWN)
    shown = ", ".join(f"{name} = {preview(value, 200)}" for name, value in read)
    values = f" (with {shown})" if shown else ""
    return RunError("expression", f"`{expression.source}` {problem}{values}")


def evaluate(expression: Expression, names: Names, allowance: Allowance | None = None) -> Any:
    try:
        if (keys := chain(expression.tree)) and keys[0] in names:
            return follow(keys, names)
        from agister.plan.expressions.compute import compute

        return compute(expression.tree, names, allowance or Allowance())
    except (RecursionError, MemoryError):
        raise _failure(expression, names, "failed: it is too deep or too large") from None
    except Exception as error:  # whatever an operator raises is the expression's fault
        raise _failure(expression, names, f"failed: {error}") from None


def holds(expression: Expression, names: Names) -> bool:
    value = evaluate(expression, names)
    if not isinstance(value, bool):
        message = f"must give true or false, but gave {preview(value, 60)}"
        raise _failure(expression, names, message)
    return value
