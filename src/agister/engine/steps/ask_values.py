"""The values that an ask step takes as it starts."""

from collections.abc import Collection, Mapping

from agister.engine.input_records import InputValue
from agister.engine.inputs import InputSources, Values
from agister.plan.expressions.parser import expressions_in
from agister.plan.expressions.references import Names, values_named
from agister.plan.model import CallStep


def values_beside(
    sources: InputSources,
    step: CallStep,
    names: Names,
    resumed: Mapping[str, InputValue] | None = None,
) -> Values:
    """Begin the step's own values. They see the workflow's names, and hide its values in turn."""
    values = Values(sources, names["param"], step.work, resumed)
    values.names = {**names, "value": dict(names["value"])}
    return values


def without_values(names: Names, hidden: Collection[str]) -> Names:
    return {**names, "value": {k: v for k, v in names["value"].items() if k not in hidden}}


def as_inputs(values: Values, step: CallStep) -> list[InputValue]:
    """Return the values to record. One that the prompt reads is not sent a second time."""
    read = values_named(expressions_in(step.given))
    return [value._replace(sent=value.name not in read) for value in values.resolved]
