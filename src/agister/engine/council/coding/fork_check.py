"""Run the writers' check by itself, in a new fork of the worktree's content."""

from msgspec import structs

from agister.common.errors import RunError
from agister.engine.council.member_tasks import Members, MemberTask
from agister.engine.errors import without_flags
from agister.engine.forks.adoption import adopt
from agister.engine.forks.group import ForkGroup
from agister.engine.steps.check import check_try
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Outcome, Undecided
from agister.plan.model import VERIFY
from agister.record import events
from agister.record.model import Fork

TRIAL, MERGED = "_trial", "_merged"  # in the names of such forks


async def why_no_forks(members: Members, job: MemberTask) -> str | None:
    """Try a fork, before any writer is paid for work in one."""
    error = await failure_in_fork(members, job, f"{members.council.step}/execute/{TRIAL}")
    if error is None:
        return None
    if error.kind == "verification":
        fix = "if it passes in the worktree, give `setup` or `copy` in .agister/goals.yaml"
        return f"the check does not pass in a new fork; {fix}"
    return f"no fork can be used: {without_flags(error)}"


async def failure_in_fork(
    members: Members, job: MemberTask, name: str, adopting: Fork | None = None
) -> RunError | None:
    """Return why the fork's set-up or the check failed. Raises if the council was stopped.

    The changes of `adopting` are made there first.
    """
    work = job.seat.calls[job.task].work
    assert work.verification
    check = structs.replace(work.verification, env=work.process.env | work.verification.env)
    frame = members.frame.under(name).seeing(param=members.subject, value=members.subject)

    async def run_check(forked: StepHost, _: object) -> Outcome:
        if adopting:
            adopted = await adopt(forked, adopting, frame, is_first=False)
            if adopted.error or adopted.unknown:
                return adopted
        outcome = await check_try(forked, check, frame)
        if outcome.error and members.limits.can_go_on_after(outcome.error):
            members.run.recorder.emit(events.StepTolerated(), f"{name}/{VERIFY}")
        return outcome

    forks = ForkGroup(members.host, name, members.limits, goes_on=True)
    await forks.begin()
    outcome = await forks.run(name, run_check)
    members.limits.check()
    if outcome.unknown:
        raise Undecided(outcome.unknown)
    return outcome.error
