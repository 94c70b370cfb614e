"""Make, check and remove a goal's worktree. Each function may be called again after a kill."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agister.common.advice import agister_command_here, git_command
from agister.common.files import write_atomically
from agister.common.text import listing
from agister.delivery.git import branch_of, git, git_path, uncommitted, untracked
from agister.delivery.goals.git import branch, kept_work
from agister.delivery.goals.git.ignored_files import copy_ignored, hook_patterns, withdraw_exposed
from agister.delivery.goals.git.private_git import copy_filter_keys, reattach, setup_git_dir
from agister.delivery.goals.git.state import locked, read_paths, state_path, write_paths
from agister.delivery.goals.model import Goal, Round
from agister.worktree.checkout.files import remove_tree
from agister.worktree.git import GitError, Repository, line, repository_at, split_paths


def ensure_worktree(goal: Goal, home: Path, copy: Sequence[str]) -> Path:
    home = home.resolve()
    root = Path(goal.worktree) if goal.worktree else (home / "worktrees").resolve() / goal.goal_id
    patterns = [*copy, *hook_patterns(goal)]
    with locked(goal):
        if state_path(goal, "making").exists() or not root.exists():
            _make(goal, root)
            with kept_work.preparing(goal, root):
                discard_changes(goal, root)
                copy_ignored(goal, root, home, patterns)
            state_path(goal, "making").unlink()
        else:
            recover(goal, root)
            if not goal.set_up:  # `copy` may have changed
                with kept_work.preparing(goal, root):
                    copy_ignored(goal, root, home, patterns)
    return root


def _make(goal: Goal, root: Path) -> None:
    """Register an empty worktree on the goal's branch."""
    _refuse_anothers_branch(goal)
    write_paths(goal, "path", [str(root)])
    root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(root.parent / ".gitignore", b"*\n")
    _delete(goal, root)
    branch.unlock_ref(goal, f"refs/heads/{goal.branch}")
    with locked(goal, shared=True):  # git trips over another worktree that is half registered
        if branch.tip_of(goal, goal.branch) is None:
            commits = (each.commit or each.base for each in reversed(goal.rounds))
            start = next(filter(None, commits), None) or branch.target_commit(goal)
            state_path(goal, "branch").touch()
            branch.shared_git(goal, "branch", "--no-track", "--", goal.branch, start)
        branch.shared_git(goal, "worktree", "add", "-q", "--no-checkout", str(root), goal.branch)
    copy_filter_keys(goal, git_path(root, "HEAD").parent)


def _refuse_anothers_branch(goal: Goal) -> None:
    """Raise if someone made a branch of the goal's name while the goal was queued."""
    is_own = goal.branch == branch.default_name(goal) or state_path(goal, "branch").exists()
    if not is_own and branch.tip_of(goal, goal.branch) and not goal.round.base:
        rename = git_command(Path(goal.directory), "branch", "-m", goal.branch, "NAME")
        cause = f"there is a branch {goal.branch}, which goal {goal.goal_id} did not make"
        raise GitError(cause, f"rename it with `{rename}`, and retry the goal")


def discard_changes(goal: Goal, root: Path) -> None:
    git(root, "reset", "-q", "--hard", "--no-recurse-submodules")
    withdraw_exposed(goal, root)
    git(root, "clean", "-q", "-f", "-d")
    if state_path(goal, "rebasing").exists():
        _empty_moved_submodules(goal, root)
        state_path(goal, "rebasing").unlink()


def _empty_moved_submodules(goal: Goal, root: Path) -> None:
    """Empty those that a rebase has moved or removed, or the next commit would put them back.

    The rebase has kept what was written in them, and `setup` fills them again.
    """
    moved = split_paths(git(root, "diff-files", "-z", "--name-only", "--ignore-submodules=dirty"))
    removed = [name for name in untracked(root) if (root / name / ".git").is_file()]
    for name in (*moved, *removed):
        if (root / name / ".git").exists():
            state_path(goal, "outdated").touch()
            remove_tree(root / name)
            if name in moved:
                (root / name).mkdir()


def worktree_of(goal: Goal) -> Path:
    if path := goal.worktree or next(iter(read_paths(goal, "path")), None):
        return Path(path)
    work = agister_command_here("goals", "work")
    raise GitError(f"goal {goal.goal_id} has no worktree", f"run `{work}` to make it")


def check_worktree(goal: Goal) -> Repository:
    """Open the goal's worktree. Raises unless it is registered and on the goal's branch."""
    root = worktree_of(goal)
    repository = repository_at(root)
    if not repository or repository.common_dir != Path(goal.repository).resolve():
        cause = f"{root} is no longer a worktree of {goal.repository}"
        raise GitError(cause, "move that folder away if it is there, and retry the goal")
    if _registered_at(repository.git_dir) != repository.root:
        fix = f"run `{git_command(root, 'worktree', 'repair')}`, and retry the goal"
        raise GitError(f"git has not registered {root}", fix)
    if branch_of(root) != goal.branch:
        fix = f"run `{git_command(root, 'switch', goal.branch)}`, and retry the goal"
        raise GitError(f"{root} is no longer on the goal's branch", fix)
    return repository


def _registered_at(git_dir: Path) -> Path | None:
    try:
        named = os.fsdecode((git_dir / "gitdir").read_bytes()).removesuffix("\n")
    except OSError:
        return None
    return (git_dir / named).parent.resolve() if named else None


def recover(goal: Goal, root: Path) -> None:
    """Clear what a kill left. Call it under the goal's lock, when git's lock files are stale."""
    reattach(goal, root)
    git_dir = check_worktree(goal).git_dir
    for stale in (*git_dir.glob("*.lock"), *git_dir.glob("reftable/*.lock")):
        stale.unlink(missing_ok=True)
    branch.unlock_ref(goal, f"refs/heads/{goal.branch}")
    if state_path(goal, "rebasing").exists():  # it began in a clean worktree, so nothing is lost
        discard_changes(goal, root)


def stage_all(goal: Goal, root: Path) -> None:
    withdraw_exposed(goal, root)
    if nested := [name for name in untracked(root) if name.endswith("/")]:
        cause = f"{listing(nested)} in {root} is a repository, so no commit would hold its files"
        raise GitError(cause, "remove its .git or ignore it, and retry the goal")
    git(root, "add", "-A", "--sparse")


def remove_worktree(goal: Goal) -> None:
    """Save what only the worktree holds, and remove it. The branch and the candidates stay."""
    with locked(goal):
        if not (goal.worktree or read_paths(goal, "path")):
            return
        root = worktree_of(goal)
        if root.exists() and not state_path(goal, "making").exists():
            recover(goal, root)
            kept_work.keep_written(goal, root, keep_uncommitted(goal, root) or "HEAD")
        _delete(goal, root)
        remove_check_checkout(goal)
        remove_tree(state_path(goal, "withdrawn"))
        state_path(goal, "making").unlink()


def keep_uncommitted(goal: Goal, root: Path) -> str | None:
    """Commit uncommitted work under a ref of its own. Return None if git cannot."""
    with suppress(GitError):
        if uncommitted(root):
            stage_all(goal, root)
            tree = line(git(root, "write-tree"))
            commit = line(git(root, "commit-tree", "-p", "HEAD", "-m", "Uncommitted work", tree))
            branch.keep_reachable(goal, commit)
            branch.keep_reachable(goal, commit, "uncommitted")
            return commit
    return None


def _delete(goal: Goal, root: Path) -> None:
    """Delete and unregister the worktree. `git worktree prune` would also drop the user's."""
    if root.name != goal.goal_id or root.is_symlink():
        raise GitError(f"{root} was not made for goal {goal.goal_id}, so remove it yourself")
    if not state_path(goal, "making").exists():
        kept_work.keep_submodule_commits(goal, setup_git_dir(goal))
        for entry in _entries_of(goal, root):
            kept_work.keep_submodule_commits(goal, entry)
            if (entry / "commondir").exists():
                kept_work.keep_own_commits(goal, entry)
    state_path(goal, "making").touch()  # marks it as unusable, in case of a kill
    remove_tree(root)
    remove_tree(setup_git_dir(goal))
    state_path(goal, "link").unlink(missing_ok=True)
    with locked(goal, shared=True):
        for entry in _entries_of(goal, root):
            remove_tree(entry)


def _entries_of(goal: Goal, root: Path) -> Iterator[Path]:
    """Yield the git directories that are registered for the worktree, wholly or in part."""
    for entry in Path(goal.repository, "worktrees").glob("*"):
        place = _registered_at(entry)
        if place == root.resolve() or (place is None and entry.name == root.name):
            yield entry


def last_committed(goal: Goal) -> Round | None:
    return next((each for each in reversed(goal.rounds) if each.commit), None)


def diff_of(goal: Goal) -> bytes:
    """Return the goal's committed change as a patch. It needs no worktree."""
    last = last_committed(goal)
    commit = last.commit if last else branch.tip_of(goal, goal.branch)
    if commit is None:
        return b""
    base = (last and last.base) or branch.fork_point(goal, commit, branch.target_commit(goal))
    # Of the user's settings for diffs, these are the ones that reach diff-tree.
    config = {"core.quotePath": "false", "diff.suppressBlankEmpty": "false"}
    arguments = ("diff-tree", "-p", "-M", "-l1000", "--ignore-submodules=none", base, commit, "--")
    return git(Path(goal.repository), *arguments, env={"GIT_DIR": goal.repository}, config=config)


def remove_check_checkout(goal: Goal) -> None:
    for path in read_paths(goal, "check-path"):
        remove_tree(Path(path))
    remove_tree(state_path(goal, "bytecode"))
    state_path(goal, "check-path").unlink(missing_ok=True)
