"""A throwaway repository, for the demo and for workflow tests."""

from pathlib import Path

from agister.worktree.git import git

# The user's own git settings could ask for a signing key, or ignore these files.
_PLAIN = {
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"), "agister"),
    **dict.fromkeys(("GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"), "agister"),
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
}


def make_repository(root: Path) -> None:
    """Commit the files that are in `root`."""
    git(root, "init", "-q", "-b", "main", env=_PLAIN)
    git(root, "add", "-Af", env=_PLAIN)
    git(root, "commit", "-q", "--allow-empty", "-m", "Start", env=_PLAIN)
