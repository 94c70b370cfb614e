"""What a run can take from earlier runs. `Reuse` and `Resume` in `replay/` implement this."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agister.engine.input_records import InputValue
from agister.engine.workspace.workspace import Workspace
from agister.plan.model import BaseStep, Step
from agister.record.council import Council
from agister.record.model import Approval, Call, Fork, Selection, Transition
from agister.record.run_folder import RunFolder


class EarlierCall(NamedTuple):
    call: Call
    run: RunFolder


class EarlierFork(NamedTuple):
    fork: Fork
    run: RunFolder  # the last that has it


class Spent(NamedTuple):
    usd: float = 0.0
    seconds: float = 0.0


class History:
    """The history of a fresh run, which has nothing to take."""

    may_supply_steps = False  # if so, admission cannot tell which steps will really run
    has_unfinished_work = False  # the worktree may hold half of a step's changes
    has_foreign_changes = False  # a person changed the worktree since the resumed run stopped

    def lookup(
        self, name: str, step: BaseStep, key: Mapping[str, str], *, reusable: bool
    ) -> EarlierCall | str | None:
        """Return the recorded step with this key, or else the reason for a miss, if any."""
        return None

    def why_inner_call_misses(self, name: str, settings: Mapping[str, str]) -> str | None:
        """Say why a call under this one would be made anew. `settings` are parts of their keys."""
        return None

    def finished(self, name: str, kind: str) -> EarlierCall | None:
        """Return the recorded step that is taken whatever its key is today."""
        return None

    def last_try(self, name: str, kind: str) -> EarlierCall | None:
        """Return the recorded try that an unfinished step goes on from."""
        return None

    def values(self, step: str | None) -> dict[str, InputValue]:
        """Return the input values of an earlier try that must not be resolved again."""
        return {}

    def approval(self, step: str, question: str) -> Approval | None:
        """Return the earlier answer that still holds."""
        return None

    def spent(self, step: str) -> Spent:
        """Return how much of its limits a child workflow or a council has used already."""
        return Spent()

    def item_numbers(self, loop: str, items: list[Any]) -> list[int]:
        """Return the number under which each item of a loop is recorded."""
        return list(range(1, len(items) + 1))

    def check_arm(self, branch: str, arm: int, steps: Sequence[Step]) -> None:
        """Forget what another arm of the branch recorded. Raises if that had finished."""

    def council(self, step: str) -> Council | None:
        """Return the earlier council, whose random draws and inherited notes are kept."""
        return None

    def earlier_runs(self) -> list[RunFolder]:
        """Return the runs that a council's moves may be taken from, oldest first."""
        return []

    def fixed_guardrails(self, step: str) -> dict[str, Any]:
        """Return the guardrails of a council that can no longer be changed."""
        return {}

    def afforded_calls(self, step: str) -> dict[str, int]:
        """Return how many calls each stage of a council's report was allowed, if that stands."""
        return {}

    def why_run_again(self, call: Call, key: Mapping[str, str]) -> str | None:
        """Say why a recorded command or verification might end differently now."""
        return None

    def is_only_repeated(self, name: str, key: Mapping[str, str]) -> bool:
        """Tell whether a command missed only because something outside the content changed."""
        return False

    def is_shared(self, call: Call) -> bool:
        """Tell whether a call that it supplies was made for another variant of an experiment."""
        return False

    def untracked_input(self, path: Path) -> bytes | None:
        """Return the recorded text of an input file that this checkout lacks."""
        return None

    def writers_of(self, paths: list[str]) -> list[str]:
        """Name the recorded steps that changed these files and have not been taken."""
        return []

    def rebuild(self, content: str | None) -> bool:
        """Make a content of the resumed run available to git, and tell whether that worked."""
        return False

    def edits_between_tries(self, step: str) -> list[Transition]:
        """List what a person surely changed while the step stood still, each rebuilt for git."""
        return []

    def was_changed_in_sessions(self, left: tuple[str | None, str | None]) -> bool:
        """Tell whether `runs open` has recorded every change since that content and HEAD."""
        return False

    def was_reverted(self, step: str) -> bool:
        return False

    def revert_of(self, step: str) -> Transition | None:
        """Return the revert of the step that the resumed run had at least begun."""
        return None

    def was_tolerated(self, step: str) -> bool:
        """Tell whether the resumed run went on past a failure of this step, or of one around it."""
        return False

    def fork(self, name: str) -> EarlierFork | None:
        """Return the fork that the resumed run had for this step or item."""
        return None

    def require_open(self, step: str) -> None:
        """Raise if the step is new to a fork that has ended, and whose steps are only copied."""

    def selection(self, step: str) -> Selection | None:
        """Return what a `best_of` step of the resumed run had chosen."""
        return None

    def in_fork(self, workspace: Workspace, resumed: EarlierFork | None) -> "History":
        """Return the history for a fork's steps. `resumed` is the fork that they go on in.

        If the workspace has no checkout, that fork has ended, and its steps are only copied.
        """
        return self
