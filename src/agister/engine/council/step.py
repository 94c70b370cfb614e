"""Run a council: seat it, run its phases, and save its deliverable.

What happens depends only on the members' answers. So a resume or a reuse runs the phases again on
the recorded calls, and arrives at the same ids, board and source numbers.
"""

from collections.abc import Awaitable, Callable
from functools import partial

import msgspec

from agister.common.errors import AgisterError
from agister.common.threads import in_thread
from agister.deliverables.formats import deliverable, export, file_name
from agister.engine.context import RunContext
from agister.engine.council.board import shown_claims
from agister.engine.council.members import MemberCaller
from agister.engine.council.phases.debate import debate
from agister.engine.council.phases.sign import dissent, sign, vote
from agister.engine.council.phases.work import execute, plan, steer
from agister.engine.council.report.choice import with_report_choice, writes_report
from agister.engine.council.report.pipeline import write_report
from agister.engine.council.setup import debates, seat_council, subject_of
from agister.engine.errors import without_flags
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Frame, Outcome, Undecided
from agister.plan.model import CouncilStep
from agister.record import events
from agister.record.council import Council
from agister.record.redact import scrubber_of


async def run_council(host: StepHost, step: CouncilStep, name: str, frame: Frame) -> Outcome:
    run = host.run
    if run.progress.first_pending_writer:
        raise Undecided(run.progress.first_pending_writer)
    subject = subject_of(step, frame.names)
    step = with_report_choice(step, frame.names)
    council = seat_council(run, step, name, subject["topic"])
    run.recorder.emit(events.CouncilSeated(council), name)
    guardrails = council.guardrails
    with frame.limits.narrowed(
        "the council", guardrails.timeout, guardrails.max_cost_usd, scope="council"
    ) as limits:
        limits.carry(*run.history.spent(name))
        inner = frame._replace(limits=limits, sessions={}, continued=frozenset())
        members = MemberCaller(host, step, council, inner, subject)
        await run_phases(members)
    if not run.request.dry_run:
        await _save_deliverables(run, council)
    output = {
        "text": deliverable(council, scrubber_of(run.request)),
        "signed": council.signed,
        "claims": shown_claims(council),
        "dissent": dissent(council.drafts[-1]),
    }
    return Outcome(msgspec.to_builtins(output))


async def run_phases(members: MemberCaller) -> None:
    council = members.council
    try:
        for phase in _phases(council, members.step):
            await phase(members)
        council.phase, council.signed = "deliver", council.drafts[-1].signed
    finally:
        members.publish()


def _phases(council: Council, step: CouncilStep) -> list[Callable[[MemberCaller], Awaitable[None]]]:
    work = [] if council.mode == "chat" else [plan, execute, steer]
    if writes_report(council, step):
        return [*work, debate, write_report] if debates(council) else [*work, write_report]
    return [*work, debate, sign] if debates(council) else [*work, vote]


async def _save_deliverables(run: RunContext, council: Council) -> None:
    """Save the conclusion in each format asked for. One that cannot be made is only a warning."""
    scrubber = scrubber_of(run.request)
    for wanted in dict.fromkeys(("md", *run.request.outputs)):
        name = file_name(council, wanted)
        try:
            data = await in_thread(partial(export, council, wanted, scrubber))
            run.recorder.save_artifact(name, data, council.step)
        except AgisterError as error:
            why = without_flags(error)
            run.recorder.emit(events.ArtifactFailed(name, why), council.step)
            run.recorder.warn(f"{name} could not be made: {why}", council.step)
