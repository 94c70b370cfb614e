"""Make a new repository whose one commit has a task's files, byte for byte."""

import os
import time
from pathlib import Path

from agister.common.errors import RunError, reason
from agister.common.files import digest
from agister.experiments.bundle import Bundle
from agister.experiments.checkout.names import require_plain_name
from agister.experiments.model import Files, FrozenTask
from agister.worktree.checkout.files import remove_tree
from agister.worktree.checkout.git_config import config_text
from agister.worktree.git import git, join_paths, line

# The files were converted when they were frozen. This outranks every .gitattributes.
_ATTRIBUTES = "* !filter !working-tree-encoding -text -ident\n"
# These outrank the user's own settings, for agents and checks too.
_SETTINGS = {
    "core.repositoryformatversion": "0",
    "core.bare": "false",
    "core.filemode": "true",
    "core.symlinks": "true",
    "core.autocrlf": "false",
    "core.fsmonitor": "false",
    "core.sparsecheckout": "false",
    "core.protectntfs": "false",
    "core.logallrefupdates": "false",
    "core.hookspath": os.devnull,
    "commit.gpgsign": "false",
    "tag.gpgsign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "user.name": "agister",
    "user.email": "agister",
}
_NO_USER_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}
_ONE_PACK = ("core.bigFileThreshold=0", "core.compression=0")  # far quicker than a file an object
_SIGNED = "agister <agister> 946684800 +0000"
_AGE = 2  # seconds. Git reads a file again at every status if it is as new as the index.


def make_checkout(bundle: Bundle, task: FrozenTask, folder: Path) -> str:
    """Replace `folder` with the task's repository. Return its commit, which only its files decide.

    A failure leaves no folder.
    """
    try:
        files = bundle.tree(task.tree)
        remove_tree(folder)
        folder.mkdir(parents=True)
        try:
            _write(bundle, files, folder)
            return _commit(folder, files)
        except BaseException:
            remove_tree(folder)
            raise
    except FileExistsError as error:
        cause = f"two files of task {task.name} have one name on this disk ({reason(error)})"
        raise RunError("setup", cause, "use a home on a disk that tells case apart") from None
    except OSError as error:
        cause = f"cannot make a checkout for task {task.name} ({reason(error)})"
        raise RunError("storage", cause, "check that path, and the disk's free space") from None


def _write(bundle: Bundle, files: Files, root: Path) -> None:
    for name in files:
        require_plain_name(name)
    # Folders come first, and nothing is replaced, so no file is written through a link.
    for folder in {name.rpartition("/")[0] for name in files}:
        (root / folder).mkdir(parents=True, exist_ok=True)
    made = time.time() - _AGE
    for name, file in files.items():
        blob, path = bundle.blob(file.digest), f"{root}/{name}"
        if digest(data := blob.read_bytes()) != file.digest:
            cause = f"{blob}, the frozen {name}, is damaged"
            raise RunError("storage", cause, "delete it and prepare the experiment again")
        if file.kind == "link":
            os.symlink(data, path)  # noqa: PTH211 (Path would tidy the target)
        else:
            mode = 0o777 if file.kind == "executable" else 0o666
            with os.fdopen(
                os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb"
            ) as target:
                target.write(data)
            os.utime(path, (made, made))


def _commit(root: Path, files: Files) -> str:
    git_dir, env = root / ".git", _NO_USER_SETTINGS
    for folder in ("objects/pack", "refs/heads", "info"):
        (git_dir / folder).mkdir(parents=True)
    (git_dir / "HEAD").write_text("ref: refs/heads/main\n")
    (git_dir / "config").write_bytes(config_text(_SETTINGS.items()))
    (git_dir / "info/attributes").write_text(_ATTRIBUTES)
    names = join_paths(sorted(files))
    git(root, "update-index", "--add", "-z", "--stdin", env=env, stdin=names, settings=_ONE_PACK)
    tree = line(git(root, "write-tree", env=env))
    text = f"tree {tree}\nauthor {_SIGNED}\ncommitter {_SIGNED}\n\nStart\n".encode()
    commit = line(git(root, "hash-object", "-t", "commit", "-w", "--stdin", env=env, stdin=text))
    (git_dir / "refs/heads/main").write_text(f"{commit}\n")
    return commit
