"""Kill a runner, or fail its call, at a rename in the worktree. Loaded as its `sitecustomize`."""

import errno
import os
import signal
from pathlib import Path


def broken_at_rename(box, number, how="kill"):
    """Return the environment in which rename `number`, counted from 1, kills or fails."""
    site = box.root / "renames"
    if not site.exists():
        site.mkdir()
        (site / "sitecustomize.py").symlink_to(Path(__file__))
    return {"PYTHONPATH": str(site), "BREAK_RENAME": f"{how} {number} {box.repo}/"}


def _arm(how, number, root):
    left, real = int(number), Path.rename

    def rename(source, target):
        nonlocal left
        if str(target).startswith(root) and "/.git/" not in str(target):
            left -= 1
            if left == 0 and how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if left == 0:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(source, target)

    Path.rename = rename


if __name__ == "sitecustomize" and "BREAK_RENAME" in os.environ:
    _arm(*os.environ.pop("BREAK_RENAME").split(" ", 2))
