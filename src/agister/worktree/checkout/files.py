"""Copy the files of a checkout cheaply, and remove a checkout whatever its tools left in it."""

import fcntl
import os
import shutil
import stat
import sys
from pathlib import Path

_FICLONE = 0x40049409  # Python names it from 3.12 on
_CLONE_NOFOLLOW = 1


def clone_file(source: Path, target: Path) -> None:
    """Copy a file or a link to a new name, sharing its blocks where the file system can."""
    if stat.S_ISREG(source.lstat().st_mode) and _share_blocks(source, target):
        shutil.copystat(source, target)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


if sys.platform == "darwin":

    def _share_blocks(source: Path, target: Path) -> bool:
        import ctypes  # slow to import

        return not ctypes.CDLL(None).clonefile(bytes(source), bytes(target), _CLONE_NOFOLLOW)

else:

    def _share_blocks(source: Path, target: Path) -> bool:
        with source.open("rb", buffering=0) as old, target.open("wb", buffering=0) as new:
            try:
                fcntl.ioctl(new, _FICLONE, old.fileno())
            except OSError:
                return False
        return True


def remove_tree(root: Path) -> None:
    """Remove a folder, if it is there. A link is removed, and never followed."""
    if root.is_symlink() or root.is_file():
        root.unlink()
    shutil.rmtree(root, ignore_errors=True)
    if not root.exists():
        return
    root.chmod(stat.S_IRWXU)
    for parent, folders, _ in os.walk(root):  # some package managers make folders read-only
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(stat.S_IRWXU)
    shutil.rmtree(root)
