"""The work of each status. After an interruption it starts again, and reuses stored results."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from agister.common.errors import AgisterError, RunError
from agister.common.exact_text import readable
from agister.common.processes.blocking import Stopped, stopping_when
from agister.delivery.commits import HookRefusal, usable_message
from agister.delivery.forge.outgoing import without_actions
from agister.delivery.git import GIT_TIMEOUT, head_of
from agister.delivery.goals.git.attribution import (
    attribution_of,
    commits_between_runs,
    require_name_for_branch,
    writers_since_last_commit,
)
from agister.delivery.goals.git.branch import changed_between, other_checkouts
from agister.delivery.goals.git.candidate import commit_candidate, messages_to_redo
from agister.delivery.goals.git.fast_forward import undo_unfinished
from agister.delivery.goals.git.merge import merge_accepted
from agister.delivery.goals.git.rebase import conflict_markers, is_unresolved, rebase_on_target
from agister.delivery.goals.model import STATUSES, WORKFLOW, Finding, Goal, Invocation, Verdict
from agister.delivery.goals.runs.binding_inputs import check_inputs
from agister.delivery.goals.runs.invoker import Job
from agister.delivery.goals.runs.jobs import Jobs
from agister.delivery.goals.runs.requests import binding_request, may_edit, workflow_request
from agister.delivery.goals.runs.workflow_check import plan_of
from agister.delivery.goals.syncing.intake import take_in
from agister.delivery.goals.transitions import act_on_findings, fail, move, refuse
from agister.delivery.goals.verification import GoalVerifier
from agister.delivery.goals.worker_state import Halt, LockedGoal
from agister.delivery.goals.workflow import stands_in
from agister.delivery.goals.worktree_setup import Preparation
from agister.delivery.provenance.attribution import Attribution
from agister.engine.isolation.environment import agent_env
from agister.plan.documents.roles import role_at
from agister.record.model import Record
from agister.worktree.git import GitError


class Stage:
    def __init__(self, claimed: LockedGoal) -> None:
        self._claimed, self._settings, self._status = claimed, claimed.settings, claimed.status
        self._preparation = Preparation(claimed)

    def work(self) -> None:
        """Move the goal on from its status, unless it is halted. Raises if its merge is refused."""
        with suppress(Halt), stopping_when(self._claimed.must_end_run):
            undo_unfinished(self._claimed.goal)
            if self._status == "review":
                self._merge()
            elif self._fail_on_error(self._passes):
                with self._claimed.change() as goal:
                    if goal.round.verify_only:
                        move(goal, "review", "verified again, and not judged again")
                    else:
                        status = STATUSES[STATUSES.index(self._status) + 1]
                        note = f"by workflow {goal.workflow}" if stands_in(goal, status) else None
                        move(goal, status, note)

    def _merge(self) -> None:
        if not self._claimed.goal.accepting:
            with self._claimed.change() as goal:
                goal.accepting, goal.verify_only = True, self._claimed.worker.verify_only
        try:
            if self._fail_on_error(self._passes_exit_gates):
                merge_accepted(self._claimed)
        except AgisterError as refusal:
            with self._noting(refusal) as goal:
                goal.accepting = False
                move(goal, "review", f"not merged: {refusal}")
                refuse(goal, "merge", refusal)
            raise

    def _passes_exit_gates(self) -> bool:
        if self._claimed.goal.round.verify_only or not self._settings.bindings_at("review", "exit"):
            return True
        return self._preparation.prepare() and self._run_bindings("exit")

    def _fail_on_error(self, passes: Callable[[], bool]) -> bool:
        try:
            return passes()
        except AgisterError as error:
            with self._noting(error) as goal:
                fail(goal, _class_of(error), error.cause, *error.fixes)
            return False

    def _noting(self, error: AgisterError) -> AbstractContextManager[Goal]:
        """Open the goal to store an error, or raise Halt if a requested stop caused it."""
        if isinstance(error, Stopped) and self._claimed.must_end_run():
            raise Halt from None
        return self._claimed.change()

    def _passes(self) -> bool:
        check_inputs(self._claimed.goal, self._settings)  # also the later ones', before any is paid
        if self._status in ("todo", "plan", "implement"):
            require_name_for_branch(self._claimed.goal, self._claimed.home)
        if not self._preparation.prepare():
            return False
        if self._status == "todo" and not self._check_starts():
            return False
        if self._status == "plan":
            if not take_in(self._claimed):
                return False
            self._preparation.catch_up()
        if self._status != "implement":
            passed = self._enter() and self._run_bindings("exit")
            if passed and self._status == "governance":
                return self._run_bindings("enter", "review")  # before a person sees the goal
            return passed
        if self._claimed.goal.round.kind == "rebase":
            has_candidate = bool(self._claimed.goal.round.commit) or rebase_on_target(self._claimed)
        elif self._claimed.goal.round.kind in ("edit", "update"):
            has_candidate = self._commit()
        else:
            has_candidate = self._enter() and self._commit()
        if not (has_candidate and GoalVerifier(self._claimed).passes()):
            return False
        return self._claimed.goal.round.verify_only or self._run_bindings("exit")

    def _enter(self) -> bool:
        """Run the status's `enter` bindings, or the workflow that stands in for them."""
        goal, home = self._claimed.goal, self._claimed.home
        if not stands_in(goal, self._status):
            return self._run_bindings("enter")
        if self._status == "plan":
            return True
        if any(each.on == WORKFLOW and each.accepted for each in goal.round.invocations):
            return True  # so it need not resolve any more
        env = agent_env(other_checkouts(goal, home, goal.root))
        request = workflow_request(goal, self._settings, plan_of(goal, home), env)
        jobs = Jobs(self._claimed)
        return jobs.run_all([Job(jobs.invocation(WORKFLOW), request)])

    def _check_starts(self) -> bool:
        check = self._preparation.check()
        if fault := check.fault_before():
            raise fault
        return not check.needs_trial() or GoalVerifier(self._claimed).starts()

    def _commit(self) -> bool:
        if self._claimed.goal.round.commit:
            return True
        self._claimed.halt_if_stopped()
        writers = _writers_of_next_candidate(self._claimed.goal)
        by = attribution_of(self._claimed.goal, self._claimed.home)
        onto = self._start_of_agents_commits(writers, is_attributed=by is not None)
        timeout = self._settings.processes["implement"].timeout or GIT_TIMEOUT
        by = by and self._narrowed(by, writers, onto)
        goal = self._claimed.goal
        try:
            commit = commit_candidate(goal, _message(goal), timeout=timeout, onto=onto, by=by)
        except HookRefusal as refusal:
            title = "A hook refused the commit"
            self._send_back(None, [Finding(source="hook", title=title, evidence=refusal.evidence)])
            return False
        changed = changed_between(goal, goal.round.base or commit, commit)
        if self._written_only_by_setup().issuperset(map(readable, changed)):
            cause = "nothing was changed, so there is nothing to judge"
            raise RunError("no_change", cause, "retry the goal, or cancel it")
        if marked := conflict_markers(goal, commit):
            title = "Conflict markers are left"
            self._send_back(commit, [Finding(source="verify", title=title, file=p) for p in marked])
            return False
        with self._claimed.change() as goal:
            goal.round.commit = commit
        return True

    def _narrowed(
        self, by: Attribution, writers: list[Invocation], onto: str | None
    ) -> Attribution:
        """Credit only the work that the next candidate adds, unless it replaces a conflict's."""
        goal = self._claimed.goal
        if not is_unresolved(goal, onto or head_of(goal.root)):
            by = attribution_of(goal, self._claimed.home, writers_since_last_commit(goal)) or by
        folded = commits_between_runs(goal.root, self._records(writers)) if onto else ()
        return by.in_place_of(goal.root, list(folded))

    def _records(self, invocations: Iterable[Invocation]) -> Iterator[Record]:
        store = self._claimed.runs
        runs = (run for each in invocations for run in each.runs)
        return (store.read(run) for run in runs if store.folder(run).exists())

    def _written_only_by_setup(self) -> set[str]:
        def written(invocations: Iterable[Invocation]) -> set[str]:
            return {name for run in self._records(invocations) for name in run.result.files_changed}

        made = [each for round in self._claimed.goal.rounds for each in round.invocations]
        by_setup = written(each for each in made if each.on == "setup")
        by_agents = written(each for each in made if each.is_work) if by_setup else set()
        # A run names the files inside a submodule, and a commit names the submodule.
        return by_setup - by_agents - {str(up) for name in by_agents for up in Path(name).parents}

    def _start_of_agents_commits(
        self, writers: list[Invocation], *, is_attributed: bool
    ) -> str | None:
        """Return the parent of the agent's own commits, if hooks or names need them made again.

        Their messages become the round's commit message.
        """
        places = filter(None, (record.in_place for record in self._records(writers)))
        start = next((place.head for place in places), None)
        if start is None:
            return None
        if (messages := messages_to_redo(self._claimed.goal, start, always=is_attributed)) is None:
            return None
        with self._claimed.change() as goal:
            goal.round.commit_message = goal.round.commit_message or usable_message(messages)
        return start

    def _send_back(self, commit: str | None, findings: list[Finding]) -> None:
        verdict = Verdict(
            source=findings[0].source,
            status="implement",
            commit=commit,
            passed=False,
            summary=findings[0].title,
            findings=findings,
        )
        with self._claimed.change() as goal:
            goal.round.commit = commit
            goal.round.verdicts.append(verdict)
            act_on_findings(goal)

    def _run_bindings(self, on: str, status: str | None = None) -> bool:
        goal, settings, status = self._claimed.goal, self._settings, status or self._status
        if not (bindings := settings.bindings_at(status, on)):
            return True
        env = agent_env(other_checkouts(goal, self._claimed.home, goal.root))
        jobs, pending = Jobs(self._claimed), []
        for binding in bindings:
            request = binding_request(goal, settings, binding, status, on, env)
            invocation = jobs.invocation(on, binding.skill, binding.agent, status)
            invocation.may_edit = may_edit(goal, settings, role_at(status, on))
            pending.append(Job(invocation, request, may_ask=binding.may_ask))
        return jobs.run_all(pending)


def _writers_of_next_candidate(goal: Goal) -> list[Invocation]:
    """List, oldest first, this round's writers, and the editors whose work it has taken over."""
    later, own = goal.round, goal.round.invocations
    writers = [each for each in own if each.writes]
    for round in reversed(goal.rounds[:-1]):
        if later.kind not in ("recovery", "edit", "asked"):
            break
        editors = [each for each in round.invocations if each.may_edit]
        if round.commit:  # which holds all but what Governance did
            return [each for each in editors if each.status == "governance"] + writers
        later, writers = round, editors + writers
    return writers


def _message(goal: Goal) -> str:
    """Build the commit message from Implement's latest, which the hooks may have corrected."""
    messages = (each.commit_message for each in reversed(goal.rounds))
    body = f"Goal {goal.goal_id}, round {goal.round.number} ({goal.round.kind})."
    title = without_actions(goal.title) if goal.issue else goal.title  # anyone may have written it
    return f"{next(filter(None, messages), title).removesuffix(body).strip()}\n\n{body}"


def _class_of(error: AgisterError) -> str:
    if isinstance(error, GitError):
        return "git"
    return error.kind if isinstance(error, RunError) else "settings"
