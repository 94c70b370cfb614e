"""Take what an attempt changed from the disk. Its `.git` and its ignore rules are never read."""

import os
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from agister.common.errors import reason
from agister.common.exact_text import readable
from agister.common.files import MIB, digest, file_digest
from agister.common.path_patterns import exactly, matches
from agister.experiments.bundle import Bundle
from agister.experiments.model import Files, FrozenFile, FrozenTask
from agister.worktree.git import GitError, git, join_paths, split_paths

CHANGES = "changes.json"  # in an attempt's folder
# docs/reference/experiment-grading.md states these.
MAX_FILES = 10_000
MAX_BYTES = 256 * MIB
MAX_DEPTH = 64
_MAX_NEW_ENTRIES = 20 * MAX_FILES  # ignored ones too

# Installers and interpreters fill these, and load code from them, whatever the base ignores.
_GENERATED = (
    *("__pycache__", "*.py[co]", "*.egg-info", "*.dist-info", ".pytest_cache"),
    *("node_modules", ".venv", ".tox", ".nox", ".agister"),
)


class Changes(Struct, frozen=True, kw_only=True):
    written: Files = {}  # the bundle holds their bytes
    deleted: list[str] = []


class Ungradable(Exception):
    """The attempt left something that cannot be taken, which is its own failure."""


def output_patterns(task: FrozenTask) -> list[str]:
    return ["/" + output.removeprefix("./") for output in task.outputs]


def take_changes(
    bundle: Bundle, task: FrozenTask, checkout: Path, installed: Sequence[str] = ()
) -> Changes:
    """Freeze the files that differ from the base, but for those that it ignores or `setup` made."""
    base = bundle.tree(task.tree)
    if checkout.is_symlink() or not checkout.is_dir():
        raise Ungradable("it removed its checkout")
    with tempfile.TemporaryDirectory(prefix="agister-") as scratch:
        rules = _IgnoreRules(Path(scratch), bundle, base)
        generated = [*_GENERATED, *map(exactly, installed)]
        found = _Walk(checkout, base, rules, generated, output_patterns(task)).files()
    changed = [name for name in sorted(found) if _differs(bundle, checkout, name, base.get(name))]
    if len(changed) > MAX_FILES:
        raise Ungradable(f"it changed more than {MAX_FILES:,} files")
    sizes = {name: (checkout / name).lstat().st_size for name in changed}
    if sum(sizes.values()) > MAX_BYTES:
        largest = max(sizes, key=sizes.__getitem__)
        raise Ungradable(f"its changes are over {MAX_BYTES // MIB} MiB; the largest is {largest}")
    written = {name: _frozen(bundle, checkout, name) for name in changed}
    return Changes(written=written, deleted=sorted(base.keys() - found))


class _IgnoreRules:
    """The base's .gitignore files, in a repository that has nothing else."""

    def __init__(self, folder: Path, bundle: Bundle, base: Files) -> None:
        self._folder = folder
        self._has_rules = False
        for name, file in base.items():
            if name.rpartition("/")[2] == ".gitignore" and file.kind != "link":
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(bundle.read_blob(file.digest))
                self._has_rules = True
        if self._has_rules:
            git(folder, "init", "-q", "--template=")

    def ignored(self, entries: dict[str, bool]) -> set[str]:
        """Return those of the paths that are ignored. Each maps to whether it is a folder."""
        if not (self._has_rules and entries):
            return set()
        for name in (name for name, is_folder in entries.items() if is_folder):
            try:  # git looks on the disk to match a pattern that ends in a slash
                (self._folder / name).mkdir(parents=True, exist_ok=True)
            except (FileExistsError, NotADirectoryError):  # a folder in place of a .gitignore
                continue
        try:
            answer = git(
                self._folder,
                *("check-ignore", "--no-index", "-z", "--stdin"),
                stdin=join_paths(f"./{name}" for name in entries),
                settings=("core.excludesFile=/dev/null", "core.ignoreCase=false"),
            )
        except GitError as error:
            if error.code == 1:  # none is
                return set()
            raise
        return {name.removeprefix("./") for name in split_paths(answer)}


class _Walk:
    """Lists a checkout one depth at a time, so that an ignored folder is never entered."""

    def __init__(
        self, root: Path, base: Files, rules: _IgnoreRules, generated: list[str], outputs: list[str]
    ) -> None:
        self._root, self._base, self._rules, self._outputs = root, base, rules, outputs
        self._generated = generated
        self._base_folders = {folder for name in base for folder in folders_above(name)}

    def files(self) -> set[str]:
        found: set[str] = set()
        folders, seen = [""], 0
        for _ in range(MAX_DEPTH):
            entries = dict(entry for folder in folders for entry in self._entries(folder))
            new = {
                name: entries[name] for name in entries if not self._is_known(name, entries[name])
            }
            if (seen := seen + len(new)) > _MAX_NEW_ENTRIES:
                raise Ungradable(f"it changed more than {MAX_FILES:,} files")
            left_out = self._rules.ignored(new) | {n for n in new if self._is_generated(n, new[n])}
            for name in left_out:
                if not self._is_output(name, is_folder=entries[name]):
                    del entries[name]
            found |= {name for name, is_folder in entries.items() if not is_folder}
            if not (folders := [f"{name}/" for name, is_folder in entries.items() if is_folder]):
                return found
        raise Ungradable(f"it made folders more than {MAX_DEPTH} deep")

    def _entries(self, folder: str) -> Iterator[tuple[str, bool]]:
        try:
            _allow(self._root / folder, stat.S_IRUSR | stat.S_IXUSR)
            with os.scandir(self._root / folder) as listing:
                for entry in listing:
                    # A name that is not UTF-8 cannot be stored. Pipes and sockets hold nothing.
                    if entry.name.lower() == ".git" or readable(entry.name) != entry.name:
                        continue
                    if entry.is_symlink() or entry.is_file() or entry.is_dir():
                        yield folder + entry.name, entry.is_dir(follow_symlinks=False)
        except OSError as error:
            raise _unreadable(folder or ".", error) from None

    def _is_known(self, name: str, is_folder: bool) -> bool:
        return name in (self._base_folders if is_folder else self._base)

    def _is_generated(self, name: str, is_folder: bool) -> bool:
        if is_folder:
            return self._is_virtualenv(name) or matches(self._generated, f"{name}/")
        return matches(self._generated, name)

    def _is_virtualenv(self, folder: str) -> bool:
        return os.path.lexists(self._root / folder / "pyvenv.cfg")

    def _is_output(self, name: str, *, is_folder: bool) -> bool:
        """Whether the path is a declared output, or a folder that may hold one."""
        own = name.rpartition("/")[2]
        if is_folder and (matches(_GENERATED, own) or self._is_virtualenv(name)):
            return any(own in output.split("/") for output in self._outputs)  # no wildcard will do
        if matches(self._outputs, f"{name}/" if is_folder else name):
            return True
        depth = name.count("/") + 1
        starts = ("/".join(output.split("/")[: depth + 1]) for output in self._outputs)
        deep = (output.partition("**")[0] for output in self._outputs if "**" in output)
        return is_folder and matches([*starts, *(start for start in deep if start != "/")], name)


def folders_above(name: str) -> Iterator[str]:
    """Yield the folders that a path lies in, outermost first."""
    return (name[:at] for at, character in enumerate(name) if character == "/")


def _allow(path: Path, needed: int) -> None:
    """Undo a `chmod 0`, such as a trial of an error path leaves. Git keeps no such mode either."""
    mode = path.lstat().st_mode
    if mode & needed != needed and not stat.S_ISLNK(mode):
        with suppress(PermissionError):  # it is another user's, and may be readable all the same
            path.chmod(mode | needed)


def _kind(mode: int) -> str:
    if stat.S_ISLNK(mode):
        return "link"
    return "executable" if mode & stat.S_IXUSR else "file"


def _differs(bundle: Bundle, root: Path, name: str, before: FrozenFile | None) -> bool:
    path = root / name
    try:
        status = path.lstat()
        if before is None or _kind(status.st_mode) != before.kind:
            return True
        if before.kind == "link":
            return link_digest(path) != before.digest
        # Sizes first, so that a sparse file of a terabyte is not read to its end.
        if (
            status.st_size > MAX_BYTES
            and status.st_size != bundle.blob(before.digest).stat().st_size
        ):
            return True
        _allow(path, stat.S_IRUSR)
        return file_digest(path) != before.digest
    except OSError as error:
        raise _unreadable(name, error) from None


def _frozen(bundle: Bundle, root: Path, name: str) -> FrozenFile:
    path = root / name
    try:
        kind = _kind(path.lstat().st_mode)
        _allow(path, stat.S_IRUSR)
        data = _target(path) if kind == "link" else path.read_bytes()
    except OSError as error:
        raise _unreadable(name, error) from None
    return FrozenFile(digest=bundle.add_blob(data), kind=kind)


def link_digest(link: Path) -> str:
    return digest(_target(link))


def _target(link: Path) -> bytes:
    return os.readlink(bytes(link))  # noqa: PTH115 (Path would tidy the target)


def _unreadable(name: str, error: OSError) -> Ungradable:
    error.filename = None
    return Ungradable(f"it left {name} unreadable ({reason(error)})")
