"""The files that a guard looks at: those of the worktree, or those that are staged.

Ignored files are left out, so that a result holds in a fresh clone too.
"""

import os
import posixpath
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple

from agister.common.errors import BadValue, reason
from agister.common.files import decode_text
from agister.common.size_limits import MAX_INPUT, TooLarge, read_limited
from agister.worktree.git import git, line, split_paths

Kind = Literal["file", "executable", "link", "submodule"]
KINDS: dict[str, Kind] = {
    "100644": "file",
    "100755": "executable",
    "120000": "link",
    "160000": "submodule",
}
_MAX_LINKS = 40  # as the kernel allows
_MAX_LINK_BYTES = 4096


class StoredFile(NamedTuple):
    """A file that is read from git, since the disk has another version of it or none."""

    kind: Kind
    read: Callable[[], bytes]


class Tree:
    def __init__(
        self, root: Path, paths: Iterable[str], stored: Mapping[str, StoredFile] | None = None
    ) -> None:
        self.root = root
        self.files = frozenset(paths)  # from the root; links and submodules too
        self.stored = stored or {}

    @cached_property
    def folders(self) -> frozenset[str]:
        """Every folder that holds a file. The root is the empty path."""
        found = {""}
        for path in self.files:
            while (path := path.rpartition("/")[0]) not in found:
                found.add(path)
        return frozenset(found)

    def under(self, folder: str) -> list[str]:
        """List the files below a folder, at any depth."""
        start = f"{folder}/" if folder else ""
        return sorted(path for path in self.files if path.startswith(start))

    def kind(self, path: str) -> Kind | None:
        """Say what a listed path is, without following a link."""
        if path in self.stored:
            return self.stored[path].kind
        if path not in self.files:
            return None
        try:
            mode = (self.root / path).lstat().st_mode
        except OSError:
            return "file"  # reading it will say what is wrong
        if stat.S_ISREG(mode):
            return "executable" if mode & stat.S_IXUSR else "file"
        return "link" if stat.S_ISLNK(mode) else "submodule" if stat.S_ISDIR(mode) else "file"

    def link_target(self, path: str) -> str:
        if path in self.stored:
            return os.fsdecode(self.stored[path].read())
        return os.readlink(self.root / path)  # noqa: PTH115 (Path would tidy the text)

    def resolve(self, path: str) -> str | None:
        """Follow the links in a path, which need not exist. None if it leaves the repository."""
        done, waiting, links = "", path.split("/")[::-1], 0
        if path.startswith("/"):
            return None
        while waiting:
            done = posixpath.normpath(posixpath.join(done, waiting.pop()))
            done = "" if done == "." else done
            if done == "..":
                return None
            if self.kind(done) == "link":
                target, links = self.link_target(done), links + 1
                if target.startswith("/") or links > _MAX_LINKS:
                    return None
                done = posixpath.dirname(done)
                waiting += target.split("/")[::-1]
        return done

    def exists(self, path: str) -> bool:
        real = self.resolve(path)
        return real in self.files or real in self.folders

    def read(self, path: str, limit: int = MAX_INPUT) -> bytes:
        """Read a file, through links that stay in the repository. Raises BadValue."""
        real = self.resolve(path)
        if real is None:
            raise BadValue("is a link that leaves the repository", "put the file itself there")
        if real not in self.files or self.kind(real) == "submodule":
            raise BadValue("is not a file of the repository", "create it, or mend the link to it")
        if real in self.stored:
            if len(data := self.stored[real].read()) > limit:
                raise TooLarge(limit)
            return data
        try:
            if not (self.root / real).is_file():
                raise BadValue("is not a regular file here", "check it out, or replace it with one")
            return read_limited(self.root / real, limit)
        except OSError as error:
            raise BadValue(f"cannot be read ({reason(error)})", "make it readable") from None

    def text(self, path: str, limit: int = MAX_INPUT) -> str:
        """Read a file as text, without its BOM and with plain line ends. Raises BadValue."""
        return decode_text(self.read(path, limit))


def worktree_files(root: Path) -> Tree:
    """Take the tracked files that are still there, and the new ones that are not ignored."""
    options = ("-z", "-t", "--stage", "-c", "-o", "-d", "--exclude-standard")
    tags, links = {}, []
    for entry in split_paths(git(root, "ls-files", *options)):
        path = entry[2:].removesuffix("/") if entry[0] == "?" else entry.partition("\t")[2]
        tags[path] = entry[0]  # R comes after H
        if entry.startswith("H 120000 "):
            links.append(path)
    paths = [path for path, tag in tags.items() if tag != "R"]
    sparse = {path for path, tag in tags.items() if tag == "S" and not os.path.lexists(root / path)}
    index = _index(root, {}) if sparse else {}
    return Tree(root, paths, {path: index[path] for path in sparse} | links_as_files(root, links))


def links_as_files(root: Path, links: Iterable[str]) -> dict[str, StoredFile]:
    """Of git's links, take those that core.symlinks=false left as files that hold their targets."""
    plain = [path for path in links if _is_regular(root / path)]
    setting = ("config", "--type=bool", "--default=true", "core.symlinks")
    if not plain or line(git(root, *setting)) == "true":
        return {}
    found = {}
    for path in plain:
        with suppress(OSError, TooLarge):  # it is read as a file, which says what is wrong
            target = read_limited(root / path, _MAX_LINK_BYTES)
            if target and b"\n" not in target:  # else a person has put the text itself there
                found[path] = StoredFile("link", partial(bytes, target))
    return found


def _is_regular(path: Path) -> bool:
    try:
        return stat.S_ISREG(path.lstat().st_mode)
    except OSError:
        return False


def staged_files(root: Path) -> Tree:
    """Take what the next commit would hold."""
    env = index_variable()
    index = _index(root, env)
    return _over_the_disk(root, index, env, "diff-files")


def committed_files(root: Path, commit: str) -> Tree:
    """Take what a commit holds."""
    listing = git(root, "ls-tree", "-rz", commit)
    return _over_the_disk(root, _stored_files(root, listing, 2), {}, "diff-index", commit)


def staged_renames(root: Path, commit: str) -> dict[str, str]:
    """Map each file of a commit that is staged under another name to that name."""
    options = ("--cached", "-z", "-M", "--name-status", "--diff-filter=R")
    fields = split_paths(git(root, "diff-index", *options, commit, "--", env=index_variable()))
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def _over_the_disk(
    root: Path, files: dict[str, StoredFile], env: Mapping[str, str], *compare: str
) -> Tree:
    """Read from git only the files that differ on disk, since each read starts a process."""
    differing = split_paths(git(root, *compare, "-z", "--name-only", "--", env=env))
    unsure = split_paths(git(root, "ls-files", "-z", "-v", env=env))
    differing += [entry[2:] for entry in unsure if entry[0] != "H"]  # git does not look at these
    stored = {path: files[path] for path in differing if path in files}
    links = (path for path, file in files.items() if file.kind == "link")
    return Tree(root, files, links_as_files(root, links) | stored)


def index_variable() -> dict[str, str]:
    """Name the index that a hook was given: `git commit -a` stages into one of its own."""
    given = os.environ.get("GIT_INDEX_FILE")
    return {"GIT_INDEX_FILE": str(Path(given).absolute())} if given else {}


def _index(root: Path, env: Mapping[str, str]) -> dict[str, StoredFile]:
    return _stored_files(root, git(root, "ls-files", "-z", "--stage", env=env), 1)


def _stored_files(root: Path, listing: bytes, id_column: int) -> dict[str, StoredFile]:
    files = {}
    for entry in split_paths(listing):
        about, _, path = entry.partition("\t")
        mode, blob = about[:6], about.split()[id_column]
        files[path] = StoredFile(KINDS[mode], partial(_blob, root, KINDS[mode], blob, path))
    return files


def _blob(root: Path, kind: Kind, blob: str, path: str) -> bytes:
    how = ("blob",) if kind == "link" else ("--filters", f"--path={path}")
    return git(root, "cat-file", *how, blob)
