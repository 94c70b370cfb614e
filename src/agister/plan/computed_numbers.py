"""Give a group the numbers that its file has as expressions, such as `max: ${param.parallel}`."""

import re
from typing import TypeVar

from msgspec import structs

from agister.common.errors import RunError
from agister.plan import model
from agister.plan.expressions.evaluate import evaluate
from agister.plan.expressions.references import Names, preview

AnyStep = TypeVar("AnyStep", bound=model.BaseStep)
_DIGITS = re.compile(r"[0-9]{1,9}")  # a param from the command line is text
_ATTRIBUTES = {"max": "max_parallel", "count": "count"}


def with_numbers(step: AnyStep, names: Names) -> AnyStep:
    """Return the step with each such expression's value. A value that cannot serve is an error."""
    if not isinstance(step, model.GroupStep) or not step.computed:
        return step
    numbers = {_ATTRIBUTES[field]: _number(step, field, names) for field in step.computed}
    return structs.replace(step, **numbers)


def _number(step: model.GroupStep, field: str, names: Names) -> int:
    expression = step.computed[field]
    value = evaluate(expression, names)
    number = int(value) if isinstance(value, str) and _DIGITS.fullmatch(value) else value
    most = model.MAX_TRIES // len(step.steps) if field == "count" else None
    if type(number) is int and 1 <= number <= (most or number):
        return number
    cause = f"the {field} of step {step.node}, `{expression.source}`, is {preview(value, 60)}"
    wanted = f"from 1 to {most}" if most else "of 1 or more"
    raise RunError("input", cause, f"give a whole number {wanted}")
