"""Prepare a goal's worktree for agents: make it, copy ignored files into it, and run `setup`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from agister.common.errors import RunError
from agister.common.exact_text import readable
from agister.common.files import digest, write_atomically
from agister.common.text import listing
from agister.delivery.git import head_of, uncommitted
from agister.delivery.goals.check_faults import Check
from agister.delivery.goals.git.base import remote_to_stand_on
from agister.delivery.goals.git.branch import shared_git, tip_of
from agister.delivery.goals.git.ignored_files import include_patterns
from agister.delivery.goals.git.kept_work import keeping_replaced, preparing
from agister.delivery.goals.git.private_git import detached, setup_git_dir
from agister.delivery.goals.git.state import locked, state_path
from agister.delivery.goals.git.worktree import discard_changes, ensure_worktree, remove_worktree
from agister.delivery.goals.model import Goal
from agister.delivery.goals.runs.invoker import Job
from agister.delivery.goals.runs.jobs import Jobs
from agister.delivery.goals.runs.requests import setup_request
from agister.delivery.goals.worker_state import LockedGoal
from agister.record.run_folder import RunFolder


class Preparation:
    def __init__(self, claimed: LockedGoal) -> None:
        self._claimed, self._settings, self._jobs = claimed, claimed.settings, Jobs(claimed)
        self._dirty_before: set[str] | None = None

    def prepare(self) -> bool:
        """Prepare the worktree, unless that is done with these settings. False on failure."""
        goal, recipe = self._claimed.goal, self._setup_digest()
        stored = state_path(goal, "recipe")
        is_current = goal.root.exists() and stored.exists() and stored.read_text() == recipe
        if goal.set_up and is_current:
            self.catch_up()
            return True
        with self._claimed.change() as goal:
            goal.set_up = False
        if not is_current:
            self._jobs.give_up("setup")
            if goal.status == "todo" and goal.worktree:
                self._start_again()
        self._stand_on_awaited_work()
        path = ensure_worktree(self._claimed.goal, self._claimed.home, self._settings.copy)
        with self._claimed.worker.goals.change(goal.goal_id) as goal:  # even if cancelled
            goal.worktree = str(path)
            goal.round.base = goal.round.base or head_of(path)
        write_atomically(stored, recipe.encode())
        self._claimed.halt_if_stopped()
        if self._settings.setup is None:
            with self._claimed.change() as goal:
                _mark_set_up(goal)
            return True
        check = self.check()
        check.require_own_installs()
        request = setup_request(goal, self._settings, path, check.setup_env)
        invocation = self._jobs.next_invocation("setup")
        job = Job(invocation, request, self._around_setup, self._inspect_setup)
        return self._jobs.run_all([job], _mark_set_up)

    def catch_up(self) -> None:
        """Run `setup` again after others' commits were taken in, and leave the files as committed.

        A failure is no fault: the cause may be a conflict or a mistake that the round is to mend.
        """
        goal = self._claimed.goal
        if not (mark := state_path(goal, "outdated")).exists():
            return
        if self._settings.setup is not None:
            request = setup_request(goal, self._settings, goal.root, self.check().setup_env)
            invocation = self._jobs.invocation("setup")
            invocation.key += "/again"
            self._jobs.give_up("setup")
            if self._jobs.run(Job(invocation, request, self._around_catch_up)).record.result.error:
                self._claimed.say("  setup failed on the commits that were taken in; it goes on")
        mark.unlink()

    @contextmanager
    def _around_catch_up(self) -> Iterator[None]:
        goal = self._claimed.goal
        was_clean = not uncommitted(goal.root)
        try:
            with self._around_setup():
                yield
        finally:
            if was_clean:
                with locked(goal), preparing(goal, goal.root):
                    discard_changes(goal, goal.root)

    def _stand_on_awaited_work(self) -> None:
        """Start from the local target or the remote's, whichever has what the goal waited for."""
        goal, goals = self._claimed.goal, self._claimed.worker.goals
        if goal.round.base or not goal.after:
            return
        if (remote := remote_to_stand_on(goal, [*map(goals.read, goal.after)])) != goal.base_remote:
            with self._claimed.change() as goal:
                goal.base_remote = remote
            if remote:
                self._claimed.say(f"starts from {remote}/{goal.target}, as yours is behind")

    def check(self) -> Check:
        goal = self._claimed.goal
        return Check(self._claimed, goal.root, setup_git_dir(goal))

    def _setup_digest(self) -> str:
        """Digest what prepares the worktree. Failures in `todo` count, so a retry starts anew."""
        steps = pairwise(step.status for step in self._claimed.goal.history)
        failures = sum(pair == ("todo", "failed") for pair in steps)
        settings = self._settings
        parts = [settings.setup, settings.copy, include_patterns(self._claimed.goal), failures]
        return digest(json.dumps(parts))

    def _start_again(self) -> None:
        """Drop the unused worktree and branch, since the fix may be a new commit on the target."""
        goal, base = self._claimed.goal, self._claimed.goal.round.base
        remove_worktree(goal)
        if base and tip_of(goal, goal.branch) not in (base, None):
            return
        with locked(goal):
            shared_git(goal, "update-ref", "-d", f"refs/heads/{goal.branch}")
            state_path(goal, "branch").unlink(missing_ok=True)
        with self._claimed.change() as goal:
            goal.round.base = None

    @contextmanager
    def _around_setup(self) -> Iterator[None]:
        goal, root = self._claimed.goal, self._claimed.goal.root
        self._dirty_before = set(uncommitted(root))
        with keeping_replaced(goal, root), preparing(goal, root), detached(goal, root):
            yield

    def _inspect_setup(self, run: RunFolder) -> RunError | None:
        written, dirty = run.record.result.files_changed, set(uncommitted(self._claimed.goal.root))
        before = dirty if self._dirty_before is None else self._dirty_before
        # Setup saw these as unchanged or ignored, through git settings that were its own.
        if unseen := sorted({readable(name) for name in dirty - before}.difference(written)):
            cause = f"setup changed how git treats {listing(unseen, 5)}, which would be committed"
            fix = "set up that filter or ignore rule in your own checkout, and retry the goal"
            return RunError("setup", cause, fix)
        if written:
            note = f"setup changed {listing(written, 5)}, which will be in the candidate"
            self._claimed.say(f"  {note}; have it write only what git ignores")
        return None


def _mark_set_up(goal: Goal) -> None:
    goal.set_up = True
