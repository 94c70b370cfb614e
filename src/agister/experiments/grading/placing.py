"""Lay an attempt's changes and the grader's files over a fresh checkout, never through a link."""

import glob
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from agister.experiments.bundle import Bundle
from agister.experiments.grading.changes import Changes, folders_above
from agister.experiments.grading.protected import Protected
from agister.experiments.model import Files, FrozenFile


def lay_changes(
    bundle: Bundle,
    changes: Changes,
    protected: Protected,
    graders: Files,
    root: Path,
    env: Mapping[str, str],
) -> list[str]:
    """Apply the changes that may count, then the grader's files. Return the paths of the others."""
    left_out = {name for name in (*changes.deleted, *changes.written) if protected.covers(name)}
    # Where the file system ignores case, another spelling would write over a test.
    guarded = {name.casefold() for name in protected.base if protected.covers(name)}
    left_out |= {name for name in changes.written if name.casefold() in guarded}
    left_out -= protected.lookalikes(left_out, changes.written)
    left_out |= {
        name for name in changes.written if _takes_a_name(name, changes, protected, root, env)
    }
    for name in changes.deleted:
        if name not in left_out:
            _delete(root, name)
    for name, file in changes.written.items():
        if name in left_out or _is_blocked(root, name):
            left_out.add(name)
        else:
            _place(bundle, root, name, file)
    place_all(bundle, root, graders)
    links = [n for n, file in changes.written.items() if file.kind == "link" and n not in left_out]
    for name in list(_misleading(root, links, graders)):
        left_out.add(name)
        _delete(root, name)
        if name in protected.base:
            _place(bundle, root, name, protected.base[name])
    return sorted(left_out)


def place_all(bundle: Bundle, root: Path, files: Files) -> None:
    for name, file in files.items():
        _place(bundle, root, name, file)


def _place(bundle: Bundle, root: Path, name: str, file: FrozenFile) -> None:
    """Write a frozen file, in place of whatever is in its way."""
    for folder in (root / each for each in folders_above(name)):
        if not _is_folder(folder):
            folder.unlink(missing_ok=True)
            folder.mkdir()
    path, data = root / name, bundle.read_blob(file.digest)
    if _is_folder(path):
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    if file.kind == "link":
        path.symlink_to(os.fsdecode(data))
    else:
        path.write_bytes(data)
        path.chmod(0o755 if file.kind == "executable" else 0o644)
    # Python trusts bytecode from the set-up if the source has the same size and second.
    if path.suffix == ".py" and _is_folder(cache := path.with_name("__pycache__")):
        for stale in cache.glob(f"{glob.escape(path.stem)}.*.pyc"):
            stale.unlink()


def _takes_a_name(
    name: str, changes: Changes, protected: Protected, root: Path, env: Mapping[str, str]
) -> bool:
    """Whether a new file would be found in place of a program, or a new link as a package."""
    if name in protected.base or protected.is_kept(name):
        return False
    if changes.written[name].kind == "link" and protected.covers(f"{name}/__init__.py"):
        return True
    folders = [root / folder for folder in os.get_exec_path(env)]
    path = root / name
    return path.parent in folders and any(os.path.lexists(each / path.name) for each in folders)


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def _is_blocked(root: Path, name: str) -> bool:
    """Whether writing there would remove a file that is to stay, such as a test."""
    above = (root / folder for folder in folders_above(name))
    if any(os.path.lexists(folder) and not _is_folder(folder) for folder in above):
        return True
    return _is_folder(root / name)


def _delete(root: Path, name: str) -> None:
    folders = [root / folder for folder in folders_above(name)]
    if all(map(_is_folder, folders)) and not _is_folder(root / name):
        (root / name).unlink(missing_ok=True)
        with suppress(OSError):  # it is not empty
            for folder in reversed(folders):
                folder.rmdir()


def _misleading(root: Path, links: list[str], graders: Files) -> Iterator[str]:
    """Yield the links that lead out of the copy, or to what only the grader has."""
    real = root.resolve()
    for name in links:
        target = Path(os.path.realpath(real / name))
        shows_grader = any((real / each).is_relative_to(target) for each in graders)
        if (real / name).is_symlink() and (shows_grader or not target.is_relative_to(real)):
            yield name
