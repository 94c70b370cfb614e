"""Find why a goal's check gives no verdict: it cannot start, or it tests another checkout."""

import re
from collections.abc import Collection
from functools import partial
from pathlib import Path

from agister.common.errors import RunError
from agister.common.text import one_line
from agister.delivery.goals.git.branch import other_checkouts, users_checkout
from agister.delivery.goals.git.state import read_paths, state_path
from agister.delivery.goals.worker_state import LockedGoal
from agister.engine.check_start import obstacles
from agister.engine.check_start.model import Obstacle
from agister.engine.check_start.probe import probe_outside_a_run
from agister.engine.check_start.sandboxed import hidden_program
from agister.engine.isolation.environment import activated, setup_env
from agister.engine.isolation.outside_code import outside_code
from agister.engine.isolation.own_code import leaves_checkout, setup_advice
from agister.engine.isolation.python_imports import recording_env
from agister.engine.isolation.shared_installs import refuse_shared_install
from agister.engine.programs import inherited_env
from agister.engine.sandbox.enclosure import RunSandboxes
from agister.plan.sandbox.rules import combined
from agister.worktree.checkout.copied_files import ignored_among
from agister.worktree.checkout.private_git import GLOBAL_CONFIG


class Check:
    def __init__(self, claimed: LockedGoal, root: Path, git_dir: Path) -> None:
        goal, settings = claimed.goal, claimed.settings
        self._goal, self._settings, self._root = goal, settings, root
        self._command = settings.verification.command
        self._others = other_checkouts(goal, claimed.home, root)
        self.setup_env = setup_env(self._others, git_dir / GLOBAL_CONFIG)
        env = activated(self.setup_env, root, goal.root)
        self._bytecode = state_path(goal, "bytecode")
        self.env = env | recording_env(self._bytecode)
        self._whole_env = inherited_env() | env | settings.verification.env
        sandboxes = RunSandboxes(claimed.home)
        sandboxes.of_probes = combined(goal.sandbox, settings.verification.sandbox)
        self._is_sandboxed = sandboxes.of_probes is not None
        self._probe = partial(probe_outside_a_run, sandboxes=sandboxes)
        self._launch = (self._command, root, self._whole_env)

    def require_own_installs(self) -> None:
        """Raise if `setup` would install the checkout into an environment of the user's."""
        env, copied = inherited_env() | self.setup_env, read_paths(self._goal, "copied")
        refuse_shared_install(self._settings.setup or "", env, self._others, copied)

    def fault_before(self) -> RunError | None:
        """Look for a fault in a prepared checkout, without running the check."""
        if fault := self._leaves_checkout(""):
            return fault
        if self._is_sandboxed and (hidden := hidden_program(*self._launch, self._probe)):
            return self._cannot_start(hidden._replace(in_worktree=False))
        return self._fault_on_base(obstacles.obstacle_before(*self._launch, self._probe))

    def needs_trial(self) -> bool:
        """Whether the check must run once on the base, to show that it starts."""
        return obstacles.only_a_run_can_tell(*self._launch, self._probe)

    def fault_after_trial(self, code: int, output: str) -> RunError | None:
        """Look for a fault in a run on the base, where an ordinary failure is none."""
        if fault := self._leaves_checkout(output if code else ""):
            return fault
        return self._fault_on_base(
            obstacles.obstacle_shown(*self._launch, code, output, self._probe)
        )

    def _fault_on_base(self, obstacle: Obstacle | None) -> RunError | None:
        """Return a fault, unless the goal may be to add what is missing: a module or a file."""
        if obstacle is None:
            return None
        if obstacle.module:
            words = re.findall(r"\w+", self._goal.request.casefold())
            is_fault = obstacle.module.casefold() not in words
        else:
            is_fault = obstacle.certain or bool(ignored_among(self._root, obstacle.files[-1:]))
        return self._cannot_start(obstacle) if is_fault else None

    def fault_after(self, code: int, output: str, changed: Collection[str]) -> RunError | None:
        """Look for a fault in a run on a commit that `changed` these paths."""
        if fault := self._leaves_checkout(output if code else ""):
            return fault
        obstacle = obstacles.obstacle_after(*self._launch, code, output, changed, self._probe)
        return self._cannot_start(obstacle) if obstacle else None

    def _leaves_checkout(self, output: str) -> RunError | None:
        written = "\n".join([self._command, *self._settings.verification.env.values()])
        ways = outside_code(
            written,
            self._whole_env,
            self._others,
            self._probe,
            copied=read_paths(self._goal, "copied"),
            output=output,
            bytecode=self._bytecode,
        )
        if (way := next(ways, None)) is None:
            return None
        return leaves_checkout(way, self._setup_advice(), "retry the goal")

    def _cannot_start(self, obstacle: Obstacle) -> RunError:
        shown = one_line(self._command, 100)
        cause = f"the verification `{shown}` could not start: {obstacle.reason}"
        fix = f"install what it needs in each new checkout, with {self._setup_advice()}"
        if obstacle.module or not obstacle.in_worktree:
            fix = f"{obstacle.fix}, or {fix}"
        return RunError("command", cause, f"{fix}, and retry the goal")

    def _setup_advice(self) -> str:
        checkout = users_checkout(self._goal)
        users_root = checkout.root if checkout else None
        return setup_advice(users_root, self._command, self._settings.setup)
