"""The work of each status. Any of it may be cut off and begun again: what is settled stands."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError, RunError
from agister.common.text import listing
from agister.delivery.git import git, head_of, uncommitted
from agister.delivery.goals import requests
from agister.delivery.goals.accepting import catch_up, require_candidate
from agister.delivery.goals.config import GoalSettings
from agister.delivery.goals.invoking import Invoker, invocation_in
from agister.delivery.goals.markers import conflict_markers
from agister.delivery.goals.model import STATUSES, Finding, Goal, Invocation, Round, Verdict
from agister.delivery.goals.moves import act_on_findings, fail, findings_of, move
from agister.delivery.goals.results import has_result, take_result
from agister.delivery.goals.shift import Claimed
from agister.delivery.goals.worktrees import (
    check_worktree,
    commit_candidate,
    discard_changes,
    ensure_worktree,
)
from agister.record.request import Request
from agister.record.stored import Stored
from agister.worktree.git import GitError


class _Job(NamedTuple):
    invocation: Invocation
    request: Request


class Stage:
    def __init__(self, claimed: Claimed, settings: GoalSettings) -> None:
        self._claimed = claimed
        self._settings = settings
        self._status = claimed.goal.status

    @property
    def _goal(self) -> Goal:
        return self._claimed.goal

    @property
    def _round(self) -> Round:
        return self._goal.rounds[-1]

    def work(self) -> None:
        """Take the goal out of its status. Raises Halt if it is to stay there."""
        if self._unless_it_fails(self._passes):
            following = STATUSES[STATUSES.index(self._status) + 1]
            with self._claimed.change() as goal:
                if goal.rounds[-1].verify_only:
                    move(goal, "review", "verified again, and not judged again")
                else:
                    move(goal, following)

    def lets_it_merge(self) -> bool:
        """The exit gates of review, which run once the goal is accepted."""
        if self._round.verify_only or not requests.bindings_at(self._settings, "review", "exit"):
            return True
        return self._unless_it_fails(lambda: self._prepare() and self._bindings("exit"))

    def _unless_it_fails(self, passes: Callable[[], bool]) -> bool:
        try:
            return passes()
        except AgisterError as error:
            with self._claimed.change() as goal:
                fail(goal, _class_of(error), str(error))
            return False

    def _passes(self) -> bool:
        if not self._prepare():
            return False
        if self._status == "governance":  # a goal in review is a person's, so it comes there ready
            own = self._bindings("enter") and self._bindings("exit")
            return own and self._bindings("enter", "review")
        if self._status != "implement":
            return self._bindings("enter") and self._bindings("exit")
        if self._round.kind == "rebase":
            has_candidate = bool(self._round.commit) or catch_up(self._claimed)
        else:
            has_candidate = self._bindings("enter") and self._commit()
        return (
            has_candidate and self._verify() and (self._round.verify_only or self._bindings("exit"))
        )

    def _prepare(self) -> bool:
        """At first, and again if someone has deleted the worktree."""
        if self._goal.set_up and Path(self._goal.worktree or "").exists():
            return True
        with self._claimed.change() as goal:
            goal.set_up = False
        path = ensure_worktree(self._goal, self._claimed.shift.goals.home, self._settings.copy)
        with self._claimed.shift.goals.change(self._goal.goal_id) as goal:  # even if cancelled
            goal.worktree = str(path)
            goal.rounds[-1].base = goal.rounds[-1].base or head_of(path)
        self._claimed.check()
        request = requests.setup_request(self._goal, self._settings)
        setup = self._invocation("setup")
        if earlier := sum(e.on == "setup" and e.accepted for e in self._round.invocations):
            setup.key += f"/{earlier + 1}"
        if request:
            return self._settle([_Job(setup, request)])
        with self._claimed.change() as goal:
            goal.set_up = True
        return True

    def _commit(self) -> bool:
        if self._round.commit:
            return True
        self._claimed.check()
        body = f"Goal {self._goal.goal_id}, round {self._round.number} ({self._round.kind})."
        commit = commit_candidate(self._goal, f"{self._goal.title}\n\n{body}")
        trees = (f"{each}^{{tree}}" for each in (self._round.base, commit))
        before, after = git(Path(self._goal.worktree or ""), "rev-parse", *trees).split()
        if before == after:
            said = "nothing was changed, so there is nothing to judge"
            raise RunError("no_change", f"{said}; retry the goal, or cancel it")
        marked = conflict_markers(self._goal, commit)
        with self._claimed.change() as goal:
            goal.rounds[-1].commit = commit
            if marked:
                goal.rounds[-1].verdicts.append(_unresolved(commit, marked))
                act_on_findings(goal)
        return not marked

    def _verify(self) -> bool:
        request = requests.verify_request(self._goal, self._settings)
        return self._settle([_Job(self._invocation("verify"), request)])

    def _bindings(self, on: str, status: str | None = None) -> bool:
        goal, settings, status = self._goal, self._settings, status or self._status
        jobs = [
            _Job(
                self._invocation(on, binding.skill, binding.agent, status),
                requests.binding_request(goal, settings, binding, status, on),
            )
            for binding in requests.bindings_at(settings, status, on)
        ]
        return self._settle(jobs)

    def _invocation(
        self, on: str, skill: str | None = None, agent: str | None = None, status: str | None = None
    ) -> Invocation:
        status = status or self._status
        key = "/".join(filter(None, (str(self._round.number), status, on, skill)))
        commit = self._round.commit
        return Invocation(key=key, status=status, on=on, skill=skill, agent=agent, commit=commit)

    def _settle(self, jobs: list[_Job]) -> bool:
        """Whether all passed. Results are taken together, so none is in another's context."""
        accepted = {each.key for each in self._round.invocations if each.accepted}
        runs = {j.invocation.key: self._run(j) for j in jobs if j.invocation.key not in accepted}
        faults = {key: fault for key, run in runs.items() if (fault := self._fault_of(key, run))}
        for key, run in runs.items():
            self._mind_leftovers(invocation_in(self._goal, key).on, run)
        if runs and not faults:
            self._check_place()
            faults = self._take(runs)
        if faults:
            with self._claimed.change() as goal:
                for invocation in (invocation_in(goal, key) for key in faults):
                    invocation.runs_given_up = len(invocation.runs)
                key, fault = next(iter(faults.items()))
                fail(goal, fault.kind, f"{key}: {fault}", runs[key].record.run_id)
        return self._goal.status == self._status

    def _run(self, job: _Job) -> Stored:
        self._claimed.check()
        new = job.invocation
        if not any(e.key == new.key and e.runs[e.runs_given_up :] for e in self._round.invocations):
            self._check_place()
        with self._claimed.change() as goal:
            known = goal.rounds[-1].invocations
            if all(each.key != new.key for each in known):
                known.append(new)
            invocation_in(goal, new.key).agent = new.agent
        check_worktree(self._goal)
        return Invoker(self._claimed, new.key, job.request).settle()

    def _mind_leftovers(self, on: str, run: Stored) -> None:
        """What a check writes is no part of the candidate. Its run keeps the patch."""
        root, written = Path(self._goal.worktree or ""), run.record.result.files_changed
        names, fix = listing(written, 5), "list what it writes in .gitignore"
        if on == "setup" and written:
            self._claimed.say(f"  setup changed {names}, which will be in the candidate; {fix}")
        elif on == "verify" and written and {*uncommitted(root)} <= {*written}:
            discard_changes(self._goal, root)
            self._claimed.say(f"  the verification changed {names}, which was undone; {fix}")

    def _check_place(self) -> None:
        (require_candidate if self._round.commit else check_worktree)(self._goal)

    def _fault_of(self, key: str, run: Stored) -> RunError | None:
        error, on = run.record.result.error, invocation_in(self._goal, key).on
        if error is None or has_result(run):
            return None
        return RunError("setup" if on == "setup" else error.kind, error.message)

    def _take(self, runs: Mapping[str, Stored]) -> dict[str, RunError]:
        """All of the results, and what follows from their findings, in one write; or none."""
        try:
            with self._claimed.change() as goal:
                for key, run in runs.items():
                    invocation = invocation_in(goal, key)
                    take_result(goal, invocation, run)
                    goal.set_up |= invocation.on == "setup"
                    invocation.accepted = True
                if findings_of(goal.rounds[-1]):
                    act_on_findings(goal)
        except RunError as fault:
            return {key: fault}
        return {}


def _unresolved(commit: str, paths: list[str]) -> Verdict:
    title = "Conflict markers are left"
    findings = [Finding(source="verify", title=title, file=path) for path in paths]
    return Verdict(
        source="verify",
        status="implement",
        commit=commit,
        passed=False,
        summary=title,
        findings=findings,
    )


def _class_of(error: AgisterError) -> str:
    if isinstance(error, GitError):
        return "git"
    return error.kind if isinstance(error, RunError) else "settings"
