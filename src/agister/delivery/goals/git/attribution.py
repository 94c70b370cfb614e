"""Whom a goal's commits and its pull request name."""

from collections.abc import Iterable
from pathlib import Path

from agister.delivery.goals.git.branch import users_checkout
from agister.delivery.goals.model import Goal, Invocation
from agister.delivery.provenance.attribution import Attribution, attribution_for
from agister.delivery.provenance.rules import guard_rules, require_accepted_name
from agister.record.store import Store


def attribution_of(
    goal: Goal, home: Path, writers: Iterable[Invocation] | None = None
) -> Attribution | None:
    """Credit these writers, or all of the goal's. The rules are not those that its agents edit."""
    if not (directory := Path(goal.directory)).is_dir():
        return None
    if writers is None:
        writers = (each for round in goal.rounds for each in round.invocations if each.writes)
    store = Store(home)
    runs = (run for each in writers for run in each.runs)
    records = (store.read(run) for run in runs if store.folder(run).exists())
    # The worktree may have an identity of its own, by `includeIf "onbranch:"`.
    root = goal.root if goal.worktree and goal.root.is_dir() else directory
    return attribution_for(root, guard_rules(directory, home).commits, records)


def require_name_for_branch(goal: Goal, home: Path) -> None:
    if checkout := users_checkout(goal):
        require_accepted_name(checkout, guard_rules(Path(goal.directory), home), goal.branch)
