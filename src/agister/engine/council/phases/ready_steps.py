"""Start each step of the plan as soon as those that it depends on have ended.

Which other steps have ended by then is a matter of timing. So a step's board shows the council as
it was when the phase began, and what came of the steps that it depends on, and nothing else.
"""

import asyncio
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from msgspec import structs

from agister.common.errors import RunError
from agister.engine.council import answers
from agister.engine.council.board import board
from agister.engine.council.member_tasks import A, AnswerCheck, MemberTask
from agister.engine.council.members import MemberCaller
from agister.engine.council.moves.additions import Applier
from agister.engine.steps.scope import Undecided
from agister.record.citations import citations_at
from agister.record.council import Note, Task
from agister.record.model import is_within

RESULT = AnswerCheck(answers.TaskResult)
_OTHERS = ""  # the branch that is no step


def job_for(members: MemberCaller, task: Task) -> MemberTask:
    seat = next(seat for seat in members.step.seats if seat.name == task.assignee)
    return MemberTask(seat, f"execute/{task.id}", f"{task.id}: {task.title}", task)


def notes_of(member: str, answer: answers.TaskResult) -> list[Note]:
    return [Note(member=member, text=text) for text in answer.notes if text.strip()]


def ready(tasks: list[Task], ended: set[str]) -> list[Task]:
    return [t for t in tasks if t.id not in ended and ended.issuperset(t.depends_on)]


def drop_lost_dependencies(tasks: list[Task]) -> bool:
    """Stop waiting for steps that an earlier run had, and that went with a call made anew."""
    ids = {task.id for task in tasks}
    orphans = [task for task in tasks if not ids.issuperset(task.depends_on)]
    for task in orphans:
        task.depends_on = [needed for needed in task.depends_on if needed in ids]
    return bool(orphans)


class ReadySteps:
    def __init__(self, members: MemberCaller) -> None:
        self._members, self._council = members, members.council
        self._start, self._results = deepcopy(members.council), dict(members.results)
        self._ended = {task.id for task in self._council.tasks if task.status != "waiting"}
        self._running: dict[str, int] = {}  # how many agents each may keep at work
        self._answers: dict[str, answers.TaskResult] = {}
        self._stops: list[RunError] = []
        self._undecided: dict[str, str] = {}  # in a dry run: the call that each would wait for

    async def beside(
        self, jobs: Sequence[MemberTask], check: AnswerCheck[A]
    ) -> list[tuple[MemberTask, A]]:
        """Ask for other tasks, and execute the steps that are added while those run."""
        given: list[tuple[MemberTask, A]] = []

        async def ask() -> None:
            with self._branch(_OTHERS):
                given.extend(await self._members.ask(jobs, check))

        self._running[_OTHERS] = len(jobs)
        await self.run(ask())
        return given

    async def run(self, *others: Coroutine[Any, Any, None]) -> None:
        members = self._members
        members.log.settle()
        async with asyncio.TaskGroup() as group:
            for other in others:
                group.create_task(other)
            while True:
                members.steps_changed.clear()
                for task in self._next():
                    members.limits.add_branches(1 if self._running else 0)
                    self._running[task.id] = 1
                    group.create_task(self._execute(task, self._board_for(task)))
                if self._running:
                    await members.steps_changed.wait()
                elif self._stops or not drop_lost_dependencies(self._council.tasks):
                    break
        if self._stops:
            raise self._stops[0]
        if self._undecided:
            raise Undecided(next(iter(self._undecided.values())))
        for _, answer in self._in_order():
            members.log.number_sources(answer.sources)

    def _next(self) -> list[Task]:
        room = 0 if self._stops else self._council.guardrails.max_parallel_agents
        begun = self._running.keys() | self._undecided.keys()
        waiting = [task for task in ready(self._council.tasks, self._ended) if task.id not in begun]
        return waiting[: max(room - sum(self._running.values()), 0)]

    @contextmanager
    def _branch(self, name: str) -> Iterator[None]:
        """Note how a branch ends. After a stop, those under way finish and no more start."""
        try:
            yield
        except RunError as stop:
            self._stops.append(stop)
        except Undecided as undecided:
            self._undecided[name] = undecided.step
        finally:
            del self._running[name]
            self._members.limits.add_branches(-1 if self._running else 0)
            self._members.steps_changed.set()

    async def _execute(self, task: Task, board_text: str) -> None:
        members, job = self._members, job_for(self._members, task)
        with self._branch(task.id):
            outcome = await members.call(job, board_text, RESULT)
            if outcome.unknown:
                raise Undecided(outcome.unknown)
            if answer := members.answer_in(job, outcome, RESULT):
                self._take(task, answer)
            else:
                await members.run.recorder.sync()
            self._ended.add(task.id)

    def _in_order(self) -> list[tuple[Task, answers.TaskResult]]:
        return [(t, self._answers[t.id]) for t in self._council.tasks if t.id in self._answers]

    def _notes(self) -> list[Note]:
        return [note for t, answer in self._in_order() for note in notes_of(t.assignee, answer)]

    def _take(self, task: Task, answer: answers.TaskResult) -> None:
        """Post an answer's notes at once, but in the plan's order, and before those of moves."""
        first, had = len(self._start.notes), len(self._notes())
        self._answers[task.id], self._members.results[task.id] = answer, answer.result
        self._council.notes[first : first + had] = self._notes()
        self._members.publish()

    def _board_for(self, task: Task) -> str:
        view, before = deepcopy(self._start), self._before(task)
        answered = [(each, answer) for each, answer in self._in_order() if each.id in before]
        view.notes += [
            note for each, answer in answered for note in notes_of(each.assignee, answer)
        ]
        calls = [each.step for each in self._council.tasks if each.id in before and each.step]
        view.citations += citations_at(self._council, *calls)
        applier = Applier(view)
        for move in sorted(self._members.log.made, key=lambda move: move.number):
            if any(is_within(move.call, call) for call in calls):
                applier.apply(move)
        known = {each.id: each for each in view.tasks}
        view.tasks = [
            structs.replace(each) if each.id in (*before, task.id) else known[each.id]
            for each in self._council.tasks
            if each.id in (*known, *before, task.id)
        ]
        results = self._results | {each.id: answer.result for each, answer in answered}
        return board(view, results, {each.id: answer.sources for each, answer in answered})

    def _before(self, task: Task) -> set[str]:
        """Name the steps of this phase that a step depends on, directly or not."""
        old = {each.id for each in self._start.tasks if each.status != "waiting"}
        tasks = {each.id: each for each in self._council.tasks}
        found: set[str] = set()
        pending = list(task.depends_on)
        while pending:
            if (id := pending.pop()) not in found and id not in old:
                found.add(id)
                pending += tasks[id].depends_on
        return found
