"""List the worktrees that are registered in a repository."""

import os
from pathlib import Path

from agister.worktree.git import git


def listed_worktrees(common_dir: Path) -> list[dict[str, str]]:
    """List each worktree with its `worktree`, `branch` and other facts."""
    arguments = ("worktree", "list", "--porcelain", "-z")
    listed = os.fsdecode(git(common_dir, *arguments, env={"GIT_DIR": str(common_dir)}))
    records = (record.split("\0") for record in listed.split("\0\0")[:-1])
    return [dict(fact.partition(" ")[::2] for fact in record) for record in records]
