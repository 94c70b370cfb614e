"""Set up a council: its subject, guardrails, devil's advocate and inherited notes."""

import random
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from agister.common.errors import AgisterError, RunError
from agister.common.jsonvalues import as_text
from agister.deliverables.formats import require_format
from agister.engine.context import RunContext
from agister.engine.council.inherited import (
    check_linked,
    inherited_notes,
    linked_bases,
    merged_knowledge,
)
from agister.engine.errors import restated
from agister.plan.council_network import network_in_force
from agister.plan.documents.council import MAX_LENGTHS, question_fault
from agister.plan.expressions.evaluate import render
from agister.plan.expressions.references import Names
from agister.plan.model import CouncilStep, Seat
from agister.record.council import Council, Guardrails, Member
from agister.record.request import Request


def check_request(request: Request, step: CouncilStep, home: Path | None) -> None:
    """Check what the run asks of the council. With a `home`, its linked bases must be there."""
    guardrails = _guardrails(request, step, {})
    if home:
        check_linked(home, request, guardrails)
    for wanted in request.outputs:
        try:
            require_format(wanted)
        except AgisterError as error:
            raise restated(error, kind="input", field="outputs") from None


def check_known(step: CouncilStep, names: Names) -> None:
    """Check the topic and description before the run, unless they need an earlier step."""
    for name in MAX_LENGTHS:
        try:
            _text(step, name, names)
        except RunError as error:
            if error.kind != "expression":
                raise


def subject_of(step: CouncilStep, names: Names) -> dict[str, str]:
    return {name: _text(step, name, names) for name in ("topic", "description", "documents")}


def _text(step: CouncilStep, name: str, names: Names) -> str:
    value = render(step.given.get(name, ""), names)
    parts = value if isinstance(value, list) else [value]
    text = "\n\n".join(as_text(part) for part in parts if part is not None)
    if name in MAX_LENGTHS and (fault := question_fault(name, text)):
        raise RunError("input", f"the council's {name} {fault}", field=name)
    return text


def debates(council: Council) -> bool:
    enough = sum(member.debates for member in council.members) > 1
    return enough and council.guardrails.debate and council.mode != "chat"


def seat_council(run: RunContext, step: CouncilStep, name: str, topic: str) -> Council:
    earlier = run.history.council(name)
    council = Council(
        step=name,
        name=step.name,
        topic=run.recorder.redactor.redact_known(topic),
        mode=step.mode,
        guardrails=_guardrails(run.request, step, run.history.fixed_guardrails(name)),
        members=[member_of(seat) for seat in step.seats],
        chair=step.chair,
        phase="compile" if step.mode == "chat" else "plan",
        procedure=earlier.procedure if earlier else 2,
    )
    pool = [seat.name for seat in step.seats if seat.debates and seat.name != step.chair]
    if debates(council):
        drawn = earlier.devils_advocate if earlier else None
        council.devils_advocate = drawn if drawn in pool else random.choice(pool)
    council.notes = inherited_notes(run, council, earlier)
    council.linked = linked_bases(run, council, earlier)
    return council


def member_of(seat: Seat) -> Member:
    profile = next(iter(seat.calls.values())).binding.profile
    return Member(
        name=seat.name,
        role=seat.role,
        agent=profile.name,
        runtime=profile.agent.runtime,
        debates=seat.debates,
    )


def _guardrails(request: Request, step: CouncilStep, fixed: dict[str, Any]) -> Guardrails:
    replaced = {name: getattr(request, name) for name in request.replaced_limits}
    merged = structs.asdict(step.guardrails) | replaced | request.guardrails
    merged |= merged_knowledge(step.guardrails, request.guardrails)
    merged["network"] = network_in_force(step.guardrails.network, request.guardrails)
    # Whoever starts a run may not be allowed to approve, so a run cannot shorten this list.
    asked = (*step.guardrails.approval_required, *merged["approval_required"])
    merged["approval_required"] = list(dict.fromkeys(asked))
    try:
        return msgspec.convert(merged | fixed, Guardrails)
    except msgspec.ValidationError as error:
        cause = f"a guardrail is not valid ({error})"
        raise RunError("input", cause, "correct it", field="guardrails") from None
