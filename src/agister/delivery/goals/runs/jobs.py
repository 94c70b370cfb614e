"""Run a round's invocations, and apply their results to the goal."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from msgspec import structs

from agister.common.errors import RunError
from agister.delivery.commits import usable_message
from agister.delivery.goals.git.merge import holds_only_candidate, require_candidate
from agister.delivery.goals.git.worktree import check_worktree
from agister.delivery.goals.model import WORKFLOW, Goal, Invocation
from agister.delivery.goals.runs.asks import refuse_unallowed, take_asks
from agister.delivery.goals.runs.invoker import Invoker, Job, invocation_in
from agister.delivery.goals.runs.results import apply_result, has_result
from agister.delivery.goals.runs.workflow_runs import workflow_fault
from agister.delivery.goals.transitions import (
    act_on_findings,
    fail,
    findings_of,
    open_asked_round,
    open_edit_round,
)
from agister.delivery.goals.view import ask_in_words
from agister.delivery.goals.worker_state import LockedGoal
from agister.record.errors import raised_again
from agister.record.run_folder import RunFolder


class Jobs:
    def __init__(self, claimed: LockedGoal) -> None:
        self._claimed = claimed

    def invocation(
        self, on: str, skill: str | None = None, agent: str | None = None, status: str | None = None
    ) -> Invocation:
        status, round = status or self._claimed.status, self._claimed.goal.round
        key = "/".join(filter(None, (str(round.number), status, on, skill)))
        return Invocation(
            key=key, status=status, on=on, skill=skill, agent=agent, commit=round.commit
        )

    def next_invocation(self, on: str) -> Invocation:
        """Describe a setup or a trial, which may be done again in one round after a retry."""
        invocation = self.invocation(on)
        if earlier := sum(e.on == on and e.accepted for e in self._claimed.goal.round.invocations):
            invocation.key += f"/{earlier + 1}"
        return invocation

    def run_all(self, jobs: list[Job], amend: Callable[[Goal], None] = lambda _: None) -> bool:
        """Run the jobs, and return whether all passed.

        Results are applied together, so that no agent sees another's. `amend` may change the goal
        in the same write.
        """
        accepted = {each.key for each in self._claimed.goal.round.invocations if each.accepted}
        pending = {job.invocation.key: job for job in jobs if job.invocation.key not in accepted}
        runs = {key: self.run(job) for key, job in pending.items()}
        faults = {key: fault for key in runs if (fault := _fault_of(pending[key], runs[key]))}
        if runs and not faults:
            self._check_branch(is_editing=any(job.invocation.may_edit for job in pending.values()))
            faults = self._apply_results(pending, runs, amend)
        if faults:
            with self._reporting_asks() as goal:
                for key in faults:
                    invocation = invocation_in(goal, key)
                    invocation.runs_given_up = len(invocation.runs)
                    refuse_unallowed(goal, pending[key], runs[key])
                key, fault = next(iter(faults.items()))
                run_id = runs[key].record.run_id
                fail(goal, fault.kind, f"{key}: {fault.cause}", *fault.fixes, run_id=run_id)
        return self._claimed.goal.status == self._claimed.status

    def run(self, job: Job) -> RunFolder:
        self._claimed.halt_if_stopped()
        new, stored = job.invocation, self._claimed.goal.round.invocations
        known = next((each for each in stored if each.key == new.key), None)
        if not (known and known.runs[known.runs_given_up :]):
            begun = (e for e in stored if e.may_edit and e.runs and e.status == new.status)
            self._check_branch(is_editing=new.may_edit and any(begun))
        with self._claimed.change() as goal:
            if known is None:
                goal.round.invocations.append(new)
            invocation = invocation_in(goal, new.key)
            invocation.agent, invocation.may_edit = new.agent, new.may_edit
        check_worktree(self._claimed.goal)
        record = Invoker(self._claimed, job).run_to_end()
        return RunFolder(record, self._claimed.runs.folder(record.run_id))

    def give_up(self, on: str) -> None:
        """Never resume the runs of setup, trial or verify whose results were not applied."""
        with self._claimed.change() as goal:
            for invocation in goal.round.invocations:
                if invocation.on == on and not invocation.accepted:
                    invocation.runs_given_up = len(invocation.runs)

    def _check_branch(self, *, is_editing: bool) -> None:
        goal = self._claimed.goal
        (require_candidate if goal.round.commit and not is_editing else check_worktree)(goal)

    @contextmanager
    def _reporting_asks(self) -> Iterator[Goal]:
        """Change the goal, and then say what became of each ask that this touched."""
        with self._claimed.change() as goal:
            before = dict(enumerate(map(ask_in_words, goal.asks)))
            yield goal
        for index, words in enumerate(map(ask_in_words, goal.asks)):
            if words != before.get(index):
                self._claimed.say(f"  {words}")

    def _was_edited(self, jobs: Mapping[str, Job], runs: Mapping[str, RunFolder]) -> bool:
        """Whether the judges left, or saw, anything other than the candidate."""
        goal = self._claimed.goal
        if not (goal.round.commit and any(job.invocation.may_edit for job in jobs.values())):
            return False
        has_changed = any(run.record.result.files_changed for run in runs.values())
        return has_changed or not holds_only_candidate(goal)

    def _apply_results(
        self, jobs: Mapping[str, Job], runs: Mapping[str, RunFolder], amend: Callable[[Goal], None]
    ) -> dict[str, RunError]:
        """Store all results and act on their findings in one write, or return the fault."""
        was_edited = self._was_edited(jobs, runs)
        try:
            with self._reporting_asks() as goal:
                for key, run in runs.items():
                    invocation = invocation_in(goal, key)
                    apply_result(goal, invocation, run)
                    invocation.accepted = True
                amend(goal)
                for key, run in runs.items():
                    take_asks(self._claimed.worker.goals, goal, jobs[key], run)
                if findings_of(goal.round):
                    act_on_findings(goal)
                elif not open_asked_round(goal) and was_edited:
                    answers = (invocation_in(goal, key).result for key in runs)
                    messages = (usable_message(each.get("commit_message")) for each in answers)
                    open_edit_round(goal, next(filter(None, messages), None))
        except RunError as fault:
            return {key: fault}
        return {}


def _fault_of(job: Job, run: RunFolder) -> RunError | None:
    error = run.record.result.error
    if error is None or has_result(job.invocation, run):
        return job.inspect(run)
    if job.invocation.on == WORKFLOW:
        return workflow_fault(error)
    is_setup = "setup" in (job.invocation.on, error.step)
    return raised_again(structs.replace(error, kind="setup") if is_setup else error)
