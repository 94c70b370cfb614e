"""Evaluate and record an `if`, an `until` or the condition of a branch's arm."""

from agister.engine.context import RunContext
from agister.engine.steps.scope import Frame
from agister.plan.expressions.evaluate import holds
from agister.plan.expressions.parser import Expression
from agister.plan.expressions.references import values_read
from agister.record import events


def condition_holds(
    run: RunContext, expression: Expression, field: str, name: str, site: str, frame: Frame
) -> bool:
    result = holds(expression, frame.names)
    read = values_read(expression, frame.names)
    values = {key: run.recorder.for_event(value) for key, value in read.items()}
    run.recorder.emit(
        events.ConditionEvaluated(field, expression.source, values, result, site), name
    )
    return result
