"""Run a workflow, as a child step or as the whole run."""

from functools import partial
from typing import Any

from agister.common.errors import RunError
from agister.common.text import is_blank
from agister.engine.context import RunContext
from agister.engine.errors import restated
from agister.engine.input_records import record_inputs
from agister.engine.inputs import Values, with_defaults
from agister.engine.limits import Limits
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Frame, Outcome, Undecided, for_expressions
from agister.engine.steps.sequence import run_sequence
from agister.plan import model
from agister.plan.expressions.evaluate import render
from agister.plan.expressions.references import Names
from agister.record import events


async def run_child(host: StepHost, step: model.ChildStep, name: str, frame: Frame) -> Outcome:
    run, plan = host.run, step.plan
    if run.progress.first_pending_writer:
        raise Undecided(run.progress.first_pending_writer)
    params = with_defaults(plan.input.params, render(step.given, frame.names))
    recorded = {key: run.recorder.for_event(value) for key, value in params.items()}
    run.recorder.emit(events.ChildStarted(plan.name, recorded), name)
    label = f"workflow {plan.name}"
    with frame.limits.narrowed(label, plan.timeout, plan.max_cost_usd) as limits:
        limits.carry(*run.history.spent(name))
        return await run_workflow(host, plan, params, limits, name, reusable=frame.reusable)


async def run_workflow(
    host: StepHost,
    plan: model.Plan,
    params: dict[str, Any],
    limits: Limits,
    name: str | None = None,
    *,
    reusable: bool = True,
) -> Outcome:
    """Run the run's own workflow or, with a `name`, a child."""
    own = model.steps_in(plan.steps, children=False)
    continued = frozenset(s.session for s in own if isinstance(s, model.CallStep) and s.goes_on)
    read = partial(_values, host.run, plan, params, name)
    values = await host.run.workspace.in_thread(read) if plan.input.values else read()
    names = {**values.names, "steps": {}}
    frame = Frame(f"{name}/" if name else "", names, limits, {}, continued, reusable)
    if plan.if_empty and _skipped_for(host.run, plan, values):
        return _output(plan, plan.if_empty.output, names)
    outcome, ended = await run_sequence(host, plan.steps, frame)
    if outcome.stops:
        return outcome
    if plan.output is None:
        return Outcome(outcome.output, unknown=outcome.unknown)
    return _output(plan, plan.output, names | {"steps": for_expressions(ended)})


def _skipped_for(run: RunContext, plan: model.Plan, values: Values) -> str | None:
    """Name the value whose being empty keeps the workflow's steps from running."""
    if plan.if_empty is None or run.request.full_review:
        return None
    value = values.names["value"][plan.if_empty.value]
    is_empty = is_blank(value) if isinstance(value, str) else value in (None, [], {})
    return plan.if_empty.value if is_empty else None


def _output(plan: model.Plan, template: Any, names: Names) -> Outcome:
    try:
        return Outcome(render(template, names))
    except Undecided as undecided:
        return Outcome(unknown=undecided.step)
    except RunError as error:
        return Outcome(error=restated(error, prefix=f"the output of {plan.name}: "))


def _values(run: RunContext, plan: model.Plan, params: dict[str, Any], name: str | None) -> Values:
    values = Values(run.inputs, params, plan, run.history.values(name))
    for value_name, source in plan.input.values.items():
        values.add(value_name, source)
    if values.resolved:
        record_inputs(run.recorder, values.resolved, name)
    skipped_for = _skipped_for(run, plan, values)
    for value in values.resolved:
        cause = ": nothing differs from the base" if value.source == "git.diff" else ""
        effect = f", so no step of {plan.name} runs" if value.name == skipped_for else ""
        if effect or (cause and not value.value):
            run.recorder.warn(f"{value.name} is empty{cause}{effect}", name)
    return values
