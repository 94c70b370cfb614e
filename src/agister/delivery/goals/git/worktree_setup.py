"""Bring a goal's worktree to where agents can work in it: made, copied into, and set up."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from agister.common.errors import RunError
from agister.common.files import digest, write_atomically
from agister.common.text import listing
from agister.delivery.git import head_of, uncommitted
from agister.delivery.goals.check import Check
from agister.delivery.goals.config import GoalSettings
from agister.delivery.goals.git.branch import locked, note, shared_git, tip_of
from agister.delivery.goals.git.ignored_files import include_patterns
from agister.delivery.goals.git.kept_files import keeping_replaced, preparing
from agister.delivery.goals.git.worktree import ensure_worktree, remove_worktree
from agister.delivery.goals.isolation.private_git import detached, setup_git_dir
from agister.delivery.goals.model import Goal
from agister.delivery.goals.runs.jobs import Job, Jobs
from agister.delivery.goals.runs.requests import setup_request
from agister.delivery.goals.worker_state import LockedGoal
from agister.record.run_folder import RunFolder


class Preparation:
    def __init__(self, claimed: LockedGoal, settings: GoalSettings, jobs: Jobs) -> None:
        self._claimed, self._settings, self._jobs = claimed, settings, jobs
        self._home = claimed.shift.goals.home
        self._dirty_before: set[str] | None = None

    @property
    def _goal(self) -> Goal:
        return self._claimed.goal

    @property
    def _root(self) -> Path:
        return Path(self._goal.worktree or "")

    def prepare(self) -> bool:
        """At first; and again if the worktree was deleted, or what prepares it has changed."""
        recipe, noted = self._recipe(), note(self._goal, "recipe")
        is_current = self._root.exists() and noted.exists() and noted.read_text() == recipe
        if self._goal.set_up and is_current:
            return True
        with self._claimed.change() as goal:
            goal.set_up = False
        if not is_current:
            self._jobs.give_up("setup")
            if self._goal.status == "todo" and self._goal.worktree:
                self._start_again()
        path = ensure_worktree(self._goal, self._home, self._settings.copy)
        with self._claimed.shift.goals.change(self._goal.goal_id) as goal:  # even if cancelled
            goal.worktree = str(path)
            goal.rounds[-1].base = goal.rounds[-1].base or head_of(path)
        write_atomically(noted, recipe.encode())
        self._claimed.check()
        if self._settings.setup is not None:
            return self._jobs.settle([self._setup_job()], _mark_set_up)
        with self._claimed.change() as goal:
            _mark_set_up(goal)
        return True

    def check(self) -> Check:
        goal = self._goal
        return Check(goal, self._settings, self._home, self._root, setup_git_dir(goal))

    def _recipe(self) -> str:
        """It counts the failures in `todo`, so that a retry there starts from nothing."""
        steps = pairwise(step.status for step in self._goal.history)
        failures = sum(pair == ("todo", "failed") for pair in steps)
        settings = self._settings
        parts = [settings.setup, settings.copy, include_patterns(self._goal), failures]
        return digest(json.dumps(parts))

    def _start_again(self) -> None:
        """No agent has written yet, so start from today's target: the fix may be a commit there."""
        goal, base = self._goal, self._goal.rounds[-1].base
        remove_worktree(goal)
        if base and tip_of(goal, goal.branch) not in (base, None):
            return
        with locked(goal):
            shared_git(goal, "update-ref", "-d", f"refs/heads/{goal.branch}")
        with self._claimed.change() as goal:
            goal.rounds[-1].base = None

    def _setup_job(self) -> Job:
        invocation = self._jobs.invocation("setup")
        done = [each for each in self._goal.rounds[-1].invocations if each.accepted]
        if earlier := sum(each.on == "setup" for each in done):
            invocation.key += f"/{earlier + 1}"
        request = setup_request(self._goal, self._settings, self._root, self.check().setup_env)
        return Job(invocation, request, self._around_setup, self._inspect_setup)

    @contextmanager
    def _around_setup(self) -> Iterator[None]:
        goal, root = self._goal, self._root
        self._dirty_before = set(uncommitted(root))
        with keeping_replaced(goal, root), preparing(goal, root), detached(goal, root):
            yield

    def _inspect_setup(self, run: RunFolder) -> RunError | None:
        written, dirty = run.record.result.files_changed, set(uncommitted(self._root))
        before = dirty if self._dirty_before is None else self._dirty_before
        # Setup saw these as unchanged or ignored, through git settings that were its own.
        if unseen := sorted(dirty.difference(written, before)):
            said = f"setup changed how git treats {listing(unseen, 5)}, which would be committed"
            fix = "set up that filter or ignore rule in your own checkout, and retry the goal"
            return RunError("setup", f"{said}; {fix}")
        if written:
            said = f"setup changed {listing(written, 5)}, which will be in the candidate"
            self._claimed.say(f"  {said}; have it write only what git ignores")
        return None


def _mark_set_up(goal: Goal) -> None:
    goal.set_up = True
