"""A council within a council. It only reads, never debates, and has at most its parent's limits."""

from functools import partial
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, structs

from agister.common.errors import RunError
from agister.common.text import shorten
from agister.engine.council.helpers.helper import MAX_RESULT, shown_citations
from agister.engine.council.helpers.seats import seat_like
from agister.engine.council.helpers.started import started_by
from agister.engine.council.members import MemberCaller
from agister.engine.council.setup import member_of
from agister.engine.council.step import run_phases
from agister.engine.council.tools.tool import Caller, Refused, ToolResult
from agister.engine.errors import without_flags
from agister.engine.steps.companion import OWN_FAILURES
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Frame, Outcome
from agister.plan.council_tools import DEBATE, default_tools
from agister.plan.documents.council import MAX_LENGTHS
from agister.plan.model import CouncilStep
from agister.record import events
from agister.record.citations import all_citations
from agister.record.council import Council, Move

N = TypeVar("N", int, float)
_ROLES = {"general": ("analyst", "critic"), "research": ("researcher", "critic")}
_SITTING = "This is a sub-council, which {caller} of another council has called."


class Subcouncil(Struct, forbid_unknown_fields=True):
    task: Annotated[str, Meta(max_length=MAX_LENGTHS["description"], pattern=r"\S")]
    mode: Literal["general", "research", "chat"] | None = None
    size: Annotated[int, Meta(ge=2, le=6)] = 3
    max_cost_usd: Annotated[float, Meta(gt=0)] | None = None
    max_calls: Annotated[int, Meta(gt=0)] | None = None
    timeout_s: Annotated[float, Meta(gt=0)] | None = None


async def call_subcouncil(caller: Caller, asked: Subcouncil) -> ToolResult:
    bounds, lineage = caller.council.guardrails, caller.members.lineage
    if len(lineage) > bounds.max_depth:
        raise Refused(f"sub-councils go {bounds.max_depth} deep at most (max_depth); plan a step")
    if caller.members.family.subcouncils >= bounds.max_subcouncils:
        limit = f"the council may call {bounds.max_subcouncils} in all (max_subcouncils)"
        raise Refused(f"no sub-council is left: {limit}; plan a step, or start a helper")
    taken, attempt = caller.run.control.nodes or set(), 0
    while True:
        name = f"sub{lineage[0].log.number('sub', f'{caller.call} {attempt}', by_move=True)}"
        if name not in taken and name not in started_by(caller).tasks:
            # The move has the member's own arguments, and a person may have edited those.
            return ToolResult({"started": [name], "asked": asked})
        attempt += 1


def start_subcouncil(caller: Caller, move: Move) -> None:
    (name,), asked = move.result["started"], msgspec.convert(move.result["asked"], Subcouncil)
    caller.members.family.subcouncils += 1
    started_by(caller).start(name, partial(_run, caller, _step(caller, name, asked), asked.task))


def _step(caller: Caller, name: str, asked: Subcouncil) -> CouncilStep:
    parent, bounds = caller.members.step, caller.council.guardrails
    mode = asked.mode or ("research" if parent.mode == "research" else "general")
    others, about = _ROLES.get(mode, _ROLES["general"]), _SITTING.format(caller=caller.member)
    places = [("chair", ""), *((others[n % 2], n // 2 + 1) for n in range(asked.size - 1))]
    seats = []
    for role, number in places:
        tools = (tool for tool in default_tools(role, mode) if tool not in DEBATE)
        member = f"{name}-{role}{'' if number == 1 else number}"
        seats.append(seat_like(caller, member, role, about, tools))
    guardrails = structs.replace(
        bounds,
        max_cost_usd=min(bounds.max_cost_usd, asked.max_cost_usd or bounds.max_cost_usd),
        max_calls=min(bounds.max_calls, asked.max_calls or bounds.max_calls),
        timeout=min(bounds.timeout, asked.timeout_s or bounds.timeout),
        debate=False,
        report=False,
        inherit_board=False,
    )
    chair = seats[0].name
    return CouncilStep(
        node=name,
        name=None,
        mode=mode,
        guardrails=guardrails,
        seats=seats,
        chair=chair,
        scribe=chair,
        given={},
        providers=parent.providers,
    )


async def _run(caller: Caller, step: CouncilStep, task: str, host: StepHost) -> Outcome:
    """Run it as a step. If it fails and its parent can go on, the caller is told why."""
    parent, name = caller.members, f"{caller.call}/{step.node}"
    frame = parent.frame.under(caller.call)._replace(limits=caller.limits)
    outcome = await host.run_with(step, frame, partial(_sit, caller, step, task, host))
    if (error := outcome.error) is None:
        return outcome
    if _stops_parent(caller, error):
        raise caller.limits.reason or error
    why = error.cause if error.limit else without_flags(error)  # a resume cannot raise its limits
    host.run.recorder.emit(events.StepTolerated(), name)
    host.run.recorder.warn(f"the sub-council gave no text: {why}", name)
    return Outcome({"name": step.node, "status": "absent", "why": why})


def _stops_parent(caller: Caller, error: RunError) -> bool:
    if not caller.limits.can_go_on_after(error):
        return True
    if error.limit and error.limit.name == "max_calls":
        return any(each.is_out_of_calls for each in caller.members.lineage)
    return error.kind not in ("budget", *OWN_FAILURES)


def _if_lower(own: N, parents: N) -> N | None:
    """Leave a limit that is not lower to the parent, so that reaching it stops the run."""
    return own if own < parents else None


async def _sit(
    caller: Caller, step: CouncilStep, task: str, host: StepHost, name: str, frame: Frame
) -> Outcome:
    parent, own, outer = caller.members, step.guardrails, caller.council.guardrails
    topic = shorten(task.strip().splitlines()[0], MAX_LENGTHS["topic"])
    council = Council(
        step=name,
        name=None,
        topic=topic,
        mode=step.mode,
        guardrails=own,
        members=[member_of(seat) for seat in step.seats],
        chair=step.chair,
        phase="compile" if step.mode == "chat" else "plan",
        procedure=caller.council.procedure,
        parent=caller.council.step,
        linked=caller.council.linked,
    )
    if nodes := host.run.control.nodes:
        nodes.update(seat.name for seat in step.seats)
    host.run.recorder.emit(events.CouncilSeated(council), name)
    subject = parent.subject | {"topic": topic, "description": "" if task == topic else task}
    timeout = _if_lower(own.timeout, outer.timeout)
    usd = _if_lower(own.max_cost_usd, outer.max_cost_usd)
    with frame.limits.narrowed("the sub-council", timeout, usd, scope="council") as limits:
        limits.carry(*host.run.history.spent(name))
        inner = frame._replace(limits=limits, sessions={})
        await run_phases(MemberCaller(host, step, council, inner, subject, parent))
    told: dict[str, Any] = {"name": step.node, "status": "completed", "signed": council.signed}
    if citations := all_citations(council):
        told["citations"] = shown_citations(citations)
    return Outcome(told | {"result": shorten(council.drafts[-1].text, MAX_RESULT)})
