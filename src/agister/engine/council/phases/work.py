"""The chair plans steps, the members execute them, and the chair may add more."""

from agister.engine.council import answers
from agister.engine.council.members import AnswerCheck, MemberCaller, MemberTask
from agister.engine.council.tallies import plan_faults
from agister.record.council import Council, Note, Task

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
    check = AnswerCheck(answers.Steps, lambda answer: _faults(council, _tasks(council, answer)))
    _, answer = await members.ask_one(council.chair, path, "", check)
    council.tasks += _tasks(council, answer)
    if members.run.control.nodes:
        members.run.control.nodes |= {step.id for step in answer.steps}
    return bool(answer.steps)


def _tasks(council: Council, answer: answers.Steps) -> list[Task]:
    added = bool(council.tasks)
    return [
        Task(id=s.id, title=s.title, assignee=s.assignee, depends_on=s.depends_on, added=added)
        for s in answer.steps
    ]


def _faults(council: Council, new: list[Task]) -> list[str]:
    """Check the plan. An id must not be a member's name, or that member's messages reach it."""
    names = [member.name for member in council.members]
    return plan_faults([*council.tasks, *new], names) + [
        f"the id {task.id!r} is a member's name; choose another" for task in new if task.id in names
    ]


async def execute(members: MemberCaller) -> None:
    """Give out the waiting steps in waves: each time, all whose dependencies have ended."""
    members.publish("execute")
    council, seats = members.council, {seat.name: seat for seat in members.step.seats}
    waiting = {task.id: task for task in council.tasks if task.status == "waiting"}
    while ready := [task for task in waiting.values() if not waiting.keys() & task.depends_on]:
        jobs = [
            MemberTask(seats[t.assignee], f"execute/{t.id}", f"{t.id}: {t.title}", t) for t in ready
        ]
        for job, answer in await members.ask(jobs, AnswerCheck(answers.TaskResult)):
            assert job.planned
            members.results[job.planned.id] = answer.result
            council.notes += [Note(member=job.seat.name, text=t) for t in answer.notes if t.strip()]
            members.log.number_sources(answer.sources)
        for task in ready:
            del waiting[task.id]
