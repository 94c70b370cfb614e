"""Run a round's invocations, and take their results into the goal."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import NamedTuple

from agister.common.errors import RunError
from agister.delivery.goals.git.accept import require_candidate
from agister.delivery.goals.git.worktree import check_worktree
from agister.delivery.goals.model import Goal, Invocation
from agister.delivery.goals.runs.invoker import Around, Invoker, invocation_in
from agister.delivery.goals.runs.results import has_result, take_result
from agister.delivery.goals.transitions import act_on_findings, fail, findings_of
from agister.delivery.goals.worker_state import LockedGoal
from agister.record.errors import raised_again
from agister.record.request import Request
from agister.record.run_folder import RunFolder


class Job(NamedTuple):
    invocation: Invocation
    request: Request
    around: Around = nullcontext  # each of its runs is made inside this
    inspect: Callable[[RunFolder], RunError | None] = lambda _: None  # may find its result a fault


class Jobs:
    def __init__(self, claimed: LockedGoal) -> None:
        self._claimed = claimed
        self._status = claimed.goal.status

    def invocation(
        self, on: str, skill: str | None = None, agent: str | None = None, status: str | None = None
    ) -> Invocation:
        status, round = status or self._status, self._claimed.goal.rounds[-1]
        key = "/".join(filter(None, (str(round.number), status, on, skill)))
        return Invocation(
            key=key, status=status, on=on, skill=skill, agent=agent, commit=round.commit
        )

    def settle(self, jobs: list[Job], taken: Callable[[Goal], None] = lambda _: None) -> bool:
        """Whether all passed. Results are taken together, so none is in another's context.

        `taken` may add to the goal, in the write that takes the results.
        """
        accepted = {each.key for each in self._invocations if each.accepted}
        pending = {job.invocation.key: job for job in jobs if job.invocation.key not in accepted}
        runs = {key: self.run(job) for key, job in pending.items()}
        faults = {key: fault for key in runs if (fault := _fault_of(pending[key], runs[key]))}
        if runs and not faults:
            self._check_place()
            faults = self._take(runs, taken)
        if faults:
            with self._claimed.change() as goal:
                for invocation in (invocation_in(goal, key) for key in faults):
                    invocation.runs_given_up = len(invocation.runs)
                key, fault = next(iter(faults.items()))
                fail(goal, fault.kind, f"{key}: {fault}", runs[key].record.run_id)
        return self._claimed.goal.status == self._status

    def run(self, job: Job) -> RunFolder:
        self._claimed.check()
        new = job.invocation
        if not any(e.key == new.key and e.runs[e.runs_given_up :] for e in self._invocations):
            self._check_place()
        with self._claimed.change() as goal:
            known = goal.rounds[-1].invocations
            if all(each.key != new.key for each in known):
                known.append(new)
            invocation_in(goal, new.key).agent = new.agent
        check_worktree(self._claimed.goal)
        return Invoker(self._claimed, new.key, job.request, job.around).settle()

    def give_up(self, on: str) -> None:
        """Pass over the runs of setup, trial or verify whose results were not taken."""
        with self._claimed.change() as goal:
            for invocation in goal.rounds[-1].invocations:
                if invocation.on == on and not invocation.accepted:
                    invocation.runs_given_up = len(invocation.runs)

    @property
    def _invocations(self) -> list[Invocation]:
        return self._claimed.goal.rounds[-1].invocations

    def _check_place(self) -> None:
        goal = self._claimed.goal
        (require_candidate if goal.rounds[-1].commit else check_worktree)(goal)

    def _take(
        self, runs: Mapping[str, RunFolder], taken: Callable[[Goal], None]
    ) -> dict[str, RunError]:
        """All of the results, and what follows from their findings, in one write; or none."""
        try:
            with self._claimed.change() as goal:
                for key, run in runs.items():
                    invocation = invocation_in(goal, key)
                    take_result(goal, invocation, run)
                    invocation.accepted = True
                taken(goal)
                if findings_of(goal.rounds[-1]):
                    act_on_findings(goal)
        except RunError as fault:
            return {key: fault}
        return {}


def _fault_of(job: Job, run: RunFolder) -> RunError | None:
    error = run.record.result.error
    if error is None or has_result(job.invocation, run):
        return job.inspect(run)
    is_setup = "setup" in (job.invocation.on, error.step)
    return RunError("setup", error.message) if is_setup else raised_again(error)
