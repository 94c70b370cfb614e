"""Plan and execute: the chair's steps, in waves."""

from agister.engine.council import answers
from agister.engine.council.members import AnswerCheck, MemberCaller, MemberTask
from agister.engine.council.rules import number_sources, plan_faults
from agister.record.council import Council, Note, Task

_MOST_STEERS = 2


async def work(floor: MemberCaller) -> None:
    await _plan(floor, "plan")
    floor.publish("execute")
    await _execute(floor)
    for number in range(1, _MOST_STEERS + 1):
        if not await _plan(floor, f"steer/{number}"):
            break
        await _execute(floor)


async def _plan(floor: MemberCaller, path: str) -> bool:
    """Returns whether there are new steps."""
    council = floor.council
    form = AnswerCheck(answers.Steps, lambda answer: _faults(council, _tasks(council, answer)))
    _, answer = await floor.ask_one(council.chair, path, "", form)
    council.tasks += _tasks(council, answer)
    if floor.run.control.nodes:
        floor.run.control.nodes |= {step.id for step in answer.steps}
    return bool(answer.steps)


def _tasks(council: Council, answer: answers.Steps) -> list[Task]:
    added = bool(council.tasks)
    return [
        Task(id=s.id, title=s.title, assignee=s.assignee, depends_on=s.depends_on, added=added)
        for s in answer.steps
    ]


def _faults(council: Council, new: list[Task]) -> list[str]:
    """An id is part of a step's name, where a message for a member must not find it."""
    names = [member.name for member in council.members]
    return plan_faults([*council.tasks, *new], names) + [
        f"the id {task.id!r} is a member's name; choose another" for task in new if task.id in names
    ]


async def _execute(floor: MemberCaller) -> None:
    council, seats = floor.council, {seat.name: seat for seat in floor.step.seats}
    waiting = {task.id: task for task in council.tasks if task.status == "waiting"}
    while ready := [task for task in waiting.values() if not waiting.keys() & task.depends_on]:
        jobs = [
            MemberTask(seats[t.assignee], f"execute/{t.id}", f"{t.id}: {t.title}", t) for t in ready
        ]
        for job, found in await floor.ask(jobs, AnswerCheck(answers.Finding)):
            assert job.planned
            floor.results[job.planned.id] = found.result
            council.notes += [Note(member=job.seat.name, text=t) for t in found.notes if t.strip()]
            number_sources(council.sources, found.sources)
        for task in ready:
            del waiting[task.id]
