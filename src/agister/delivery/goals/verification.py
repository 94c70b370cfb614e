"""Run a goal's check in a new checkout: of its candidate, or of its base to see it start."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from agister.common.errors import RunError
from agister.common.exact_text import readable
from agister.common.text import listing
from agister.delivery.git import git
from agister.delivery.goals.check_faults import Check
from agister.delivery.goals.git.branch import changed_between, other_checkouts
from agister.delivery.goals.git.files import blobs_of
from agister.delivery.goals.git.ignored_files import source_of_copies
from agister.delivery.goals.git.kept_work import written_files
from agister.delivery.goals.git.private_git import make_private
from agister.delivery.goals.git.state import locked, write_paths
from agister.delivery.goals.git.worktree import remove_check_checkout
from agister.delivery.goals.model import Finding, Goal
from agister.delivery.goals.runs.invoker import Job
from agister.delivery.goals.runs.jobs import Jobs
from agister.delivery.goals.runs.requests import setup_request, trial_request, verify_request
from agister.delivery.goals.worker_state import LockedGoal
from agister.record.errors import details_of
from agister.record.run_folder import RunFolder
from agister.worktree.checkout.copied_files import copy_files, ignored_to_copy
from agister.worktree.git import split_paths


class GoalVerifier:
    def __init__(self, claimed: LockedGoal) -> None:
        self._claimed, self._settings, self._jobs = claimed, claimed.settings, Jobs(claimed)
        self._round = claimed.goal.round
        self._root = _check_root(claimed.goal, claimed.home)
        self._check = Check(claimed, self._root, self._root / ".git")
        self._rewritten: list[str] = []  # files of the commit that the check changed

    def passes(self) -> bool:
        goal, check = self._claimed.goal, self._check
        request = verify_request(goal, self._settings, self._root, check.setup_env, check.env)
        around = partial(self._checkout, self._round.commit or "")
        job = Job(self._jobs.invocation("verify"), request, around, self._inspect)
        return self._run(job, self._complete_verdict)

    def starts(self) -> bool:
        """Run the check on the base. It may fail there, as long as it starts."""
        goal, check = self._claimed.goal, self._check
        invocation = self._jobs.next_invocation("trial")
        invocation.commit = self._round.base
        request = trial_request(goal, self._settings, self._root, check.setup_env, check.env)
        around = partial(self._checkout, self._round.base or "")
        return self._run(Job(invocation, request, around, self._inspect))

    def _run(self, job: Job, amend: Callable[[Goal], None] = lambda _: None) -> bool:
        if not self._root.exists():  # a result is applied only while its checkout can be inspected
            self._jobs.give_up(job.invocation.on)
        passed = self._jobs.run_all([job], amend)
        with locked(self._claimed.goal):
            remove_check_checkout(self._claimed.goal)
        return passed

    @contextmanager
    def _checkout(self, commit: str) -> Iterator[None]:
        """Make a new checkout of the commit, which holds nothing that an agent left elsewhere."""
        goal, root = self._claimed.goal, self._root
        with locked(goal):
            remove_check_checkout(goal)
            root.mkdir(mode=0o700)
            write_paths(goal, "check-path", [str(root)])
            # Inside the checkout, so that code which asks git for the main checkout finds `root`.
            make_private(goal, goal.root, root / ".git", root, commit)
            # Never sparse, as the user's checkout may be: a test that is left out cannot fail.
            with (root / ".git/config").open("a") as config:
                config.write("[core]\nsparseCheckout = false\n[index]\nsparse = false\n")
            git(root, "read-tree", "-u", "--reset", "--no-recurse-submodules", commit)
            if source := source_of_copies(goal, self._settings.copy):
                names = ignored_to_copy(source, root, self._claimed.home, self._settings.copy)
                copy_files(source, root, names)
        yield

    def _inspect(self, run: RunFolder) -> RunError | None:
        last = run.record.calls[-1]
        if last.step == "setup":
            return self._setup_fault()
        if last.result.error:  # a trial that ran out of time, and so had started
            return None
        output = run.output(last)
        code, printed = output["exit_code"], output["stdout"] + output["stderr"]
        if last.step == "trial":
            return self._check.fault_after_trial(code, printed)
        self._rewritten = self._tracked_among(last.result.files_changed)
        if written := [name for name in last.result.files_changed if name not in self._rewritten]:
            note = f"the verification changed {listing(written, 5)}, which is not in the candidate"
            self._claimed.say(f"  {note}; list what it writes in .gitignore")
        commits = (self._round.base or "", self._round.commit or "")
        return self._check.fault_after(code, printed, changed_between(self._claimed.goal, *commits))

    def _setup_fault(self) -> RunError | None:
        """Return a fault if setup fails on the base too, since no agent could then mend it."""
        invocation = self._jobs.invocation("setup")
        invocation.key, invocation.commit = f"{invocation.key}/base", self._round.base
        env = self._check.setup_env
        request = setup_request(self._claimed.goal, self._settings, self._root, env)
        self._jobs.give_up("setup")
        around = partial(self._checkout, self._round.base or "")
        error = self._jobs.run(Job(invocation, request, around)).record.result.error
        if error is None:
            return None
        details = details_of(error)
        cause = f"setup fails in a new checkout, also without the goal's work: {details.cause}"
        return RunError("setup", cause, *details.fixes)

    def _tracked_among(self, changed: list[str]) -> list[str]:
        """Return the paths that are files of the commit, or submodules whose own files differ."""
        if not changed:
            return []
        files = set(map(readable, blobs_of(self._root, self._round.commit or "")))
        diff = ("diff-files", "-z", "--name-only", "--ignore-submodules=untracked")
        differing = tuple(f"{readable(name)}/" for name in split_paths(git(self._root, *diff)))
        return [name for name in changed if name in files or f"{name}/".startswith(differing)]

    def _complete_verdict(self, goal: Goal) -> None:
        """Add to the check's verdict what its exit code and its output do not show."""
        verdict = goal.round.verdicts[-1]
        if not verdict.passed:  # it may have passed for the agent, with files that git ignores
            committed = blobs_of(goal.root, self._round.commit or "")
            if left_out := [n for n in written_files(goal, goal.root) if n not in committed]:
                verdict.findings[-1].evidence += (
                    "\nThe check ran in a new checkout of the commit. Git ignores these files of"
                    f" the worktree, so they were not there: {listing(left_out, 20)}"
                )
        elif self._rewritten:
            title = f"The check passed only after it changed {listing(self._rewritten, 5)}"
            evidence = (
                f"`{self._settings.verification.command}` must leave the commit's files as they"
                " are. Run it in the worktree, and keep what it changes in:\n"
            ) + "\n".join(self._rewritten[:100])
            verdict.passed, verdict.summary = False, title
            verdict.findings = [Finding(source="verify", title=title, evidence=evidence)]


def _check_root(goal: Goal, home: Path) -> Path:
    """Choose the check's folder, outside every checkout: Node and others search parents."""
    if other_checkouts(goal, home, goal.root).enclosing():
        return Path(tempfile.gettempdir()).resolve() / f"agister-{goal.goal_id}-check"
    return goal.root.with_name(f"{goal.goal_id}-check")
