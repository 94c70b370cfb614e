"""Name a member's helpers within the council's bounds, and call them."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from agister.common.text import listing, shorten
from agister.engine.council import answers
from agister.engine.council.helpers.seats import seat_like
from agister.engine.council.helpers.started import started_by
from agister.engine.council.member_tasks import AnswerCheck, MemberTask
from agister.engine.council.tools.tool import Caller, Refused, ToolResult
from agister.engine.errors import without_flags
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Outcome
from agister.plan.council_tools import CHAIR, matching
from agister.plan.documents.node import NODE, NODE_FIX
from agister.record.citations import citations_at
from agister.record.council import Additions, Citation, Helper, Move

MAX_RESULT = 20_000
_GIVEN_NAME = re.compile(r"(?i)(helper|sub)\d+(-.*)?")
_HELPING = (
    "You are a helper of {parent}, and have no seat or vote. You only read. Do what `task` says, "
    "which {parent} wrote. Your `result` goes to {parent}, so make it complete in itself."
)


class NewHelper(Struct, forbid_unknown_fields=True):
    role: Annotated[str, Meta(max_length=80, pattern=r"\S")]
    instructions: Annotated[str, Meta(max_length=20_000, pattern=r"\S")]
    name: str | None = None
    tools: Annotated[list[str] | None, Meta(description="By default, yours")] = None


class SpawnAgents(Struct, forbid_unknown_fields=True):
    agents: Annotated[list[NewHelper], Meta(min_length=1)]
    wait: Annotated[bool, Meta(description="Then wait for them, as await_agents does")] = False


async def spawn(caller: Caller, asked: SpawnAgents) -> ToolResult:
    """Add all of the helpers, or none."""
    _check_bounds(caller, len(asked.agents))
    taken = _names_in_use(caller)
    for new in asked.agents:
        _tools_of(caller, new)
        if new.name:
            _check_name(new.name, taken)
            taken.add(new.name.lower())
    helpers: list[Helper] = []
    for new in asked.agents:
        name = new.name or _new_name(caller, taken)
        taken.add(name.lower())
        helpers.append(
            Helper(
                name=name,
                role=new.role,
                instructions=new.instructions,
                parent=caller.member,
                depth=_depth(caller) + 1,
                step=f"{caller.call}/{name}",
                tools=_tools_of(caller, new),
            )
        )
    return ToolResult({"started": [helper.name for helper in helpers]}, Additions(helpers=helpers))


def _depth(caller: Caller) -> int:
    return next((h.depth for h in caller.council.helpers if h.step == caller.call), 0)


def _check_bounds(caller: Caller, wanted: int) -> None:
    bounds, helpers = caller.council.guardrails, caller.members.family.helpers
    if _depth(caller) >= bounds.max_depth:
        raise Refused(f"helpers go {bounds.max_depth} deep at most (max_depth); do it yourself")
    if len(helpers) + wanted > bounds.max_agents:
        left = max(bounds.max_agents - len(helpers), 0)
        limit = f"the council may start {bounds.max_agents} helpers in all (max_agents)"
        raise Refused(f"{limit}, and has {left} left; ask for fewer, or do it yourself")
    live = sum(not helper.done() for helper in helpers)
    if live + wanted > bounds.max_live:
        limit = f"{bounds.max_live} helpers may work at once (max_live), and {live} do now"
        raise Refused(f"{limit}; ask for fewer, or try again later")


def _names_in_use(caller: Caller) -> set[str]:
    """List the names by which a message could reach another call."""
    names = {*(caller.run.control.nodes or ()), *caller.call.split("/")}
    names |= {member.name for member in caller.council.members}
    return {name.lower() for name in names}


def _check_name(name: str, taken: set[str]) -> None:
    if not NODE.fullmatch(name):
        raise Refused(f"{shorten(name, 80)!r} cannot name a helper; {NODE_FIX}")
    if name.lower() in taken or _GIVEN_NAME.fullmatch(name):
        raise Refused(f"the name {name} is taken; choose another, or leave it out")


def _new_name(caller: Caller, taken: set[str]) -> str:
    """Number a helper in the outermost council, so that no sub-council's has the same name."""
    log, attempt = caller.members.lineage[0].log, 0
    while True:
        name = f"helper{log.number('helper', f'{caller.call} {attempt}', by_move=True)}"
        if name not in taken:
            return name
        attempt += 1


def _tools_of(caller: Caller, new: NewHelper) -> list[str]:
    own = [tool for tool in caller.job.seat.tools if tool not in CHAIR]
    if new.tools is None:
        return own
    if lacking := [name for name in new.tools if not {*matching([name])} & {*own}]:
        names = listing(shorten(name, 80) for name in lacking)
        raise Refused(f"a helper of yours cannot have {names}; choose from {', '.join(own)}")
    return [tool for tool in matching(new.tools) if tool in own]


def shown_citations(citations: Iterable[Citation]) -> list[dict[str, object]]:
    """Pass on what code found of each quotation, so that a false one keeps its mark."""
    return [
        {"source": each.source, "file": each.file, "quotation": each.quotation, "found": each.found}
        for each in citations
    ]


def start_helpers(caller: Caller, move: Move) -> None:
    for added in move.adds.helpers:
        helper = next((h for h in caller.council.helpers if h.step == added.step), None)
        if helper is None:  # under reuse, a new call has since taken its name
            caller.council.helpers.append(helper := added)
        seat = seat_like(
            caller, helper.name, helper.role, _HELPING.format(parent=caller.member), helper.tools
        )
        job = MemberTask(
            seat, f"{caller.job.path}/{caller.member}", helper.instructions, kind="execute"
        )
        task = started_by(caller).start(helper.name, partial(_call, caller, helper, job))
        caller.members.family.helpers.append(task)


async def _call(caller: Caller, helper: Helper, job: MemberTask, host: StepHost) -> Outcome:
    members, check = caller.members, AnswerCheck(answers.TaskResult)
    told: dict[str, object] = {"name": helper.name}
    helper.status = "running"
    members.publish()
    try:
        outcome = await members.call(job, caller.board, check, host, caller.limits)
        if outcome.unknown:
            return outcome
        if (answer := members.answer_in(job, outcome, check)) is None:
            assert outcome.error
            helper.status = "absent"
            return Outcome(told | {"status": "absent", "why": without_flags(outcome.error)})
        helper.status, helper.result = "completed", shorten(answer.result, MAX_RESULT)
        told |= {"status": "completed", "result": helper.result}
        if citations := citations_at(caller.council, helper.step):
            told["citations"] = shown_citations(citations)
        # These reach the board only if the member takes them up, so their order there is fixed.
        return Outcome(told | {"notes": answer.notes, "sources": answer.sources})
    finally:
        if helper.status == "running":
            helper.status = "waiting"
        members.publish()
