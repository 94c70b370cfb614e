"""The chair plans steps, the members execute them, and the chair may add more."""

from collections.abc import Sequence

from agister.engine.council import answers
from agister.engine.council.member_tasks import A, AnswerCheck, MemberTask
from agister.engine.council.members import MemberCaller
from agister.engine.council.phases.ready_steps import (
    RESULT,
    ReadySteps,
    drop_lost_dependencies,
    job_for,
    notes_of,
    ready,
)
from agister.engine.council.tallies import step_faults
from agister.record.council import Council, Task

_MAX_STEERS = 2


async def plan(members: MemberCaller) -> None:
    await _ask_for_steps(members, "plan")


async def steer(members: MemberCaller) -> None:
    """Let the chair add steps in the light of the results, and execute them."""
    for number in range(1, _MAX_STEERS + 1):
        if not await _ask_for_steps(members, f"steer/{number}"):
            break
        await execute(members)


async def _ask_for_steps(members: MemberCaller, path: str) -> bool:
    """Ask the chair for steps, and return whether it gave any."""
    council = members.council
    check = AnswerCheck(answers.Steps, lambda answer: step_faults(council, _tasks(council, answer)))
    _, answer = await members.ask_one(council.chair, path, "", check)
    council.tasks += _tasks(council, answer)
    members.note_steps(step.id for step in answer.steps)
    return bool(answer.steps)


def _tasks(council: Council, answer: answers.Steps) -> list[Task]:
    added = bool(council.tasks)
    return [
        Task(id=s.id, title=s.title, assignee=s.assignee, depends_on=s.depends_on, added=added)
        for s in answer.steps
    ]


async def execute(members: MemberCaller) -> None:
    """Give out the waiting steps, and any that are added meanwhile."""
    members.publish("execute")
    await (_execute_in_waves(members) if _has_waves(members) else ReadySteps(members).run())


def _has_waves(members: MemberCaller) -> bool:
    """A writer's key holds the content before it, so writers must come in one order each time."""
    return members.council.procedure == 1 or members.council.mode == "coding"


async def ask_with_steps(
    members: MemberCaller, jobs: Sequence[MemberTask], check: AnswerCheck[A]
) -> list[tuple[MemberTask, A]]:
    """Ask for tasks in which the chair may add steps. Writers wait for `execute_added`."""
    if _has_waves(members):
        return await members.ask(jobs, check)
    return await ReadySteps(members).beside(jobs, check)


async def execute_added(members: MemberCaller) -> None:
    """Execute any steps that were added during a later phase, and then return to that phase."""
    phase = members.council.phase
    if any(task.status == "waiting" for task in members.council.tasks):
        await execute(members)
        members.publish(phase)


async def _execute_in_waves(members: MemberCaller) -> None:
    """Each time, give out all the steps whose dependencies have ended."""
    council = members.council
    ended = {task.id for task in council.tasks if task.status != "waiting"}
    while True:
        drop_lost_dependencies(council.tasks)
        if not (jobs := [job_for(members, task) for task in ready(council.tasks, ended)]):
            return
        for job, answer in await members.ask(jobs, RESULT):
            assert job.planned
            members.results[job.planned.id] = answer.result
            council.notes += notes_of(job.seat.name, answer)
            members.log.number_sources(answer.sources)
        ended |= {job.planned.id for job in jobs if job.planned}
