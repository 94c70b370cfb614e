"""Whom a goal's commits and its pull request name."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from agister.delivery.git import git, head_of
from agister.delivery.goals.git.branch import users_checkout
from agister.delivery.goals.model import Goal, Invocation
from agister.delivery.provenance.attribution import Attribution, attribution_for
from agister.delivery.provenance.rules import guard_rules, require_accepted_name
from agister.record.model import Record, has_unrecorded_changes
from agister.record.store import Store
from agister.worktree.git import line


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


def writers_since_last_commit(goal: Goal) -> list[Invocation]:
    """List, oldest first, the writers whose work no candidate holds, as after a hook's refusal."""
    writers = [each for each in goal.round.invocations if each.writes]
    for round in reversed(goal.rounds[:-1]):
        earlier = [each for each in round.invocations if each.writes]
        if round.commit:  # which holds all but what Governance did
            return [each for each in earlier if each.status == "governance"] + writers
        writers = earlier + writers
    return writers


def commits_between_runs(root: Path, records: Iterable[Record]) -> Iterator[str]:
    """List what was committed while none of these runs was at work, and so by a person."""
    runs = [(run, run.in_place) for run in records if run.in_place]
    ends = [*(place.head for _, place in runs), head_of(root)][1:]
    for (run, place), end in zip(runs, ends, strict=True):
        if (start := place.head_after) and not has_unrecorded_changes(run):
            yield from line(git(root, "rev-list", f"{start}..{end}", "--")).split()


def require_name_for_branch(goal: Goal, home: Path) -> None:
    if checkout := users_checkout(goal):
        require_accepted_name(checkout, guard_rules(Path(goal.directory), home), goal.branch)
