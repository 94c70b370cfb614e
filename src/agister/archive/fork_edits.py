"""Find what was changed in a kept fork after its run stopped, which no patch holds."""

import tempfile
from contextlib import suppress
from pathlib import Path

from agister.common.errors import AgisterError
from agister.common.text import listing
from agister.engine.replay.rebuild import Trees
from agister.engine.workspace.workspace import Workspace
from agister.record.model import Fork
from agister.record.run_folder import RunFolder
from agister.worktree.git import GitError, repository_at


def edits_in_fork(home: Path, run: RunFolder, fork: Fork) -> str | None:
    """Name the files that are no longer as the run left them, if there are any."""
    root, left = Path(fork.path), fork.content.after
    # An export may name any folder, and git is not to run there.
    is_kept = root.resolve().is_relative_to((home / "forks").resolve()) and root.is_dir()
    if not (is_kept and left):
        return None
    with suppress(OSError, AgisterError, GitError), tempfile.TemporaryDirectory() as scratch:
        if repository := repository_at(root):
            workspace = Workspace(root, repository)
            workspace.open(Path(scratch), set(fork.set_aside).__contains__, writes=True)
            if workspace.on_disk == left:
                return None
            if Trees(workspace, [run]).rebuild(left):
                return listing(workspace.changed(left, workspace.on_disk))
            return "files"
    return None
