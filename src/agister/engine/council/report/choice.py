"""Decide whether a council writes a report, and at what depth."""

from msgspec import structs

from agister.common.errors import RunError
from agister.plan.expressions.evaluate import render
from agister.plan.expressions.references import Names
from agister.plan.model import CouncilStep
from agister.plan.steps.council_report import REPORT_FIELDS, report_value
from agister.record.council import Council
from agister.runtimes.adapters.scripted import entry_for


def with_report_choice(step: CouncilStep, names: Names) -> CouncilStep:
    """Put the `report` and `depth` of the step's `with` over the council's own."""
    chosen = {}
    for field in step.given.keys() & REPORT_FIELDS:
        try:
            chosen[field] = report_value(field, render(step.given[field], names))
        except ValueError as error:
            raise RunError("input", f"the council's {field} {error}", field=field) from None
    return structs.replace(step, guardrails=structs.replace(step.guardrails, **chosen))


def writes_report(council: Council, step: CouncilStep) -> bool:
    """A sub-council writes none. Nor does a scripted scribe that has no scene for an outline."""
    if not council.guardrails.report or council.procedure < 2 or council.parent:
        return False
    scribe = next(seat for seat in step.seats if seat.name == step.scribe)
    script = scribe.calls["outline"].binding.profile.agent.script
    return not script or entry_for(script, f"{council.step}/outline/{scribe.name}") is not None
