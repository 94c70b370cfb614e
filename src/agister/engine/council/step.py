"""A council from its seating to its deliverable.

The course is a function of the members' answers, so a resume or a reuse takes it again from the
calls that stand, and comes to the same ids, board and source numbers.
"""

import asyncio
from typing import TYPE_CHECKING

import msgspec

from agister.common.errors import AgisterError
from agister.deliverables import deliverable, export, file_name
from agister.engine.context import RunContext
from agister.engine.council.members import MemberCaller
from agister.engine.council.phases.debate import Debate
from agister.engine.council.phases.sign import conclude, dissent
from agister.engine.council.phases.work import work
from agister.engine.council.setup import debates, seat_council, subject_of
from agister.engine.steps.scope import Frame, Outcome, Undecided
from agister.plan.model import CouncilStep
from agister.record import events
from agister.record.council import Council
from agister.record.redact import scrubber_of

if TYPE_CHECKING:
    from agister.engine.steps.walker import Walker


async def convene(walker: "Walker", step: CouncilStep, name: str, frame: Frame) -> Outcome:
    run = walker.run
    if run.progress.first_pending_writer:
        raise Undecided(run.progress.first_pending_writer)
    subject = subject_of(step, frame.names)
    council = seat_council(run, step, name, subject["topic"])
    run.recorder.emit(events.CouncilSeated(council), name)
    rails = council.guardrails
    with frame.limits.narrowed(
        "the council", rails.timeout, rails.max_cost_usd, scope="council"
    ) as limits:
        limits.carry(*run.history.spent(name))
        inner = frame._replace(limits=limits, sessions={}, continued=frozenset())
        floor = MemberCaller(walker, step, council, inner, subject)
        try:
            await _sit(floor)
        finally:
            floor.publish()
    if not run.request.dry_run:
        await _keep(run, council)
    output = {
        "text": deliverable(council, scrubber_of(run.request)),
        "signed": council.signed,
        "claims": council.claims,
        "dissent": dissent(council.drafts[-1]),
    }
    return Outcome(msgspec.to_builtins(output))


async def _sit(floor: MemberCaller) -> None:
    council = floor.council
    if council.mode != "chat":
        await work(floor)
    if debated := debates(council):
        await Debate(floor).hold()
    last = await conclude(floor, debated=debated)
    council.phase, council.signed = "deliver", last.signed


async def _keep(run: RunContext, council: Council) -> None:
    """A format that cannot be made does not cost the conclusion."""
    scrubber = scrubber_of(run.request)
    for wanted in dict.fromkeys(("md", *run.request.outputs)):
        name = file_name(council, wanted)
        try:
            data = await asyncio.to_thread(export, council, wanted, scrubber)
            run.recorder.save_artifact(name, data, council.step)
        except AgisterError as error:
            run.recorder.emit(events.ArtifactFailed(name, str(error)), council.step)
            run.recorder.warn(f"{name} could not be made: {error}", council.step)
