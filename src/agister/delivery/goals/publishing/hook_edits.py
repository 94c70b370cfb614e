"""Set aside what a pre-push hook changed in the goal's worktree, since no judge saw it."""

from collections.abc import Callable
from pathlib import Path

from agister.common.advice import git_command
from agister.common.files import write_atomically
from agister.common.text import listing, one_line
from agister.delivery.git import git, head_of, uncommitted
from agister.delivery.goals.git import branch
from agister.delivery.goals.git.merge import holds_only_candidate
from agister.delivery.goals.git.state import locked, state_path
from agister.delivery.goals.git.worktree import keep_uncommitted, recover
from agister.delivery.goals.model import Goal

_PUSHING = "pushing"  # holds the commit, from before the hook until its edits are set aside


def expect_hook_edits(goal: Goal, commit: str) -> None:
    write_atomically(state_path(goal, _PUSHING), commit.encode(), sync=True)


def set_hook_edits_aside(goal: Goal, say: Callable[[str], None]) -> bool:
    """Give the worktree the candidate again, also after a kill. Return whether it had changed."""
    note, commit = state_path(goal, _PUSHING), goal.round.commit
    if not (commit and note.exists()):
        return False
    with locked(goal):
        kept = None
        if note.read_text() == commit and goal.worktree and goal.root.exists():
            recover(goal, goal.root)
            if not holds_only_candidate(goal):
                kept = _set_aside(goal, commit, say)
        note.unlink()
    return kept is not None


def _set_aside(goal: Goal, commit: str, say: Callable[[str], None]) -> str | None:
    kept = keep_uncommitted(goal, goal.root) or head_of(goal.root)  # a hook may commit
    if kept == head_of(goal.root) and uncommitted(goal.root):
        return None  # git could not save it, so it stays where it is
    branch.keep_reachable(goal, kept)
    changed = one_line(listing(branch.changed_between(goal, commit, kept), 3)) or "the commit"
    show = git_command(Path(goal.directory), "diff", commit[:12], kept[:12])
    say(
        f"{goal.goal_id}  the pre-push hook changed {changed}."
        f" That is set aside and not pushed, and `{show}` shows it"
    )
    git(goal.root, "reset", "-q", "--hard", "--no-recurse-submodules", commit)
    return kept
