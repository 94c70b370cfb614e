"""Run a round's invocations, and apply their results to the goal."""

from collections.abc import Callable, Mapping

from msgspec import structs

from agister.common.errors import RunError
from agister.delivery.goals.git.merge import require_candidate
from agister.delivery.goals.git.worktree import check_worktree
from agister.delivery.goals.model import WORKFLOW, Goal, Invocation
from agister.delivery.goals.runs.invoker import Invoker, Job, invocation_in
from agister.delivery.goals.runs.results import apply_result, has_result
from agister.delivery.goals.runs.workflow_runs import workflow_fault
from agister.delivery.goals.transitions import act_on_findings, fail, findings_of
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
            self._check_branch()
            faults = self._apply_results(runs, amend)
        if faults:
            with self._claimed.change() as goal:
                for invocation in (invocation_in(goal, key) for key in faults):
                    invocation.runs_given_up = len(invocation.runs)
                key, fault = next(iter(faults.items()))
                run_id = runs[key].record.run_id
                fail(goal, fault.kind, f"{key}: {fault.cause}", *fault.fixes, run_id=run_id)
        return self._claimed.goal.status == self._claimed.status

    def run(self, job: Job) -> RunFolder:
        self._claimed.halt_if_stopped()
        new, stored = job.invocation, self._claimed.goal.round.invocations
        known = next((each for each in stored if each.key == new.key), None)
        if not (known and known.runs[known.runs_given_up :]):
            self._check_branch()
        with self._claimed.change() as goal:
            if known is None:
                goal.round.invocations.append(new)
            invocation_in(goal, new.key).agent = new.agent
        check_worktree(self._claimed.goal)
        record = Invoker(self._claimed, job).run_to_end()
        return RunFolder(record, self._claimed.runs.folder(record.run_id))

    def give_up(self, on: str) -> None:
        """Never resume the runs of setup, trial or verify whose results were not applied."""
        with self._claimed.change() as goal:
            for invocation in goal.round.invocations:
                if invocation.on == on and not invocation.accepted:
                    invocation.runs_given_up = len(invocation.runs)

    def _check_branch(self) -> None:
        goal = self._claimed.goal
        (require_candidate if goal.round.commit else check_worktree)(goal)

    def _apply_results(
        self, runs: Mapping[str, RunFolder], amend: Callable[[Goal], None]
    ) -> dict[str, RunError]:
        """Store all results and act on their findings in one write, or return the fault."""
        try:
            with self._claimed.change() as goal:
                for key, run in runs.items():
                    invocation = invocation_in(goal, key)
                    apply_result(goal, invocation, run)
                    invocation.accepted = True
                amend(goal)
                if findings_of(goal.round):
                    act_on_findings(goal)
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
