"""Refuse uncommitted work when a process needs a clean worktree, unless `--allow-dirty`."""

from agister.common.advice import stash_command
from agister.common.errors import Fix, RunError
from agister.common.text import listing
from agister.engine.context import PendingRun
from agister.plan.model import Plan


def require_clean(run: PendingRun, plan: Plan, inputs: set[str], *, logically: bool) -> None:
    """With `logically`, judge the earlier run's initial content in place of what is on disk."""
    workspace = run.workspace
    needing = [call.work.name for call in plan.calls_outside_forks() if call.work.needs_clean]
    if not needing or run.request.allow_dirty or run.request.worktree:
        return
    if logically:
        committed = workspace.content.of_commit(workspace.head)
        paths = workspace.changed(committed, workspace.initial)
    else:
        paths = workspace.dirt_at_start
    if dirt := [p for p in paths if not (workspace.is_settings(p) or p in inputs)]:
        cause = f"process {needing[0]} needs a clean worktree, and this one is not clean"
        fixes = [Fix("pass {option}, as the earlier run began so", "allow_dirty")]
        if not logically:
            clean = _how_to_clean(run, dirt, {*paths} - {*dirt})
            fixes = [clean, Fix("pass {option}", "allow_dirty")]
        raise RunError("worktree", f"{cause} ({listing(dirt, 5)})", *fixes, field="allow_dirty")


def _how_to_clean(run: PendingRun, dirt: list[str], needed: set[str]) -> Fix:
    workspace = run.workspace
    stash = stash_command(workspace.root, needed.union(workspace.content.set_aside()))
    fix = f"commit or stash that (`{stash}`)"
    if not workspace.content.untracked().isdisjoint(dirt):
        fix += ", list untracked files in .gitignore"
    if run.request.reuse:
        fix = f"it holds nothing that the earlier run began with or left, so {fix}"
    return Fix(fix)
