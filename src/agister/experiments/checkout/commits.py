"""Freeze a commit's files as a clone would have them, whatever state the user's worktree is in."""

import os
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError
from agister.common.files import digest, hex_of
from agister.experiments.bundle import Bundle
from agister.experiments.checkout.names import require_plain_name
from agister.experiments.model import Files, FrozenFile
from agister.worktree.checkout.git_config import GitConfig
from agister.worktree.checkout.private_git import lfs_store
from agister.worktree.git import GitError, Repository, git, join_paths, repository_at, split_paths

_KINDS = {"100755": "executable", "120000": "link"}
_SUBMODULE = "160000"
_CONVERSIONS = ("filter", "eol", "ident", "working-tree-encoding")
_LFS_POINTER = re.compile(
    rb"version https://\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n"
)
# Only the commit's own attributes count. LFS is read from its store: its filter would download.
_SETTINGS = (
    *("core.autocrlf=false", "core.eol=lf", "core.symlinks=true", "core.sparseCheckout=false"),
    *(f"core.attributesFile={os.devnull}", "core.protectNTFS=false"),
    *("filter.lfs.process=", "filter.lfs.smudge=", "filter.lfs.required=false"),
)


class _Entry(NamedTuple):
    mode: str
    object: str


def freeze_commit(bundle: Bundle, repository: Repository, rev: str) -> str:
    """Store the files of `rev`, with those of its submodules, and return their tree's digest."""
    return bundle.add_tree(_files_of(bundle, repository, repository.require_commit(rev)))


def _files_of(bundle: Bundle, repository: Repository, commit: str) -> Files:
    with tempfile.TemporaryDirectory(prefix="agister-freeze-") as temp:
        source = _Commit(repository, commit, Path(temp))
        files = {
            name: FrozenFile(digest=bundle.add_blob(data), kind=_KINDS.get(mode, "file"))
            for name, mode, data in source.files()
        }
        for path, inner, at in source.submodules():
            files |= {f"{path}/{name}": file for name, file in _files_of(bundle, inner, at).items()}
    return files


class _Commit:
    """A commit, read through an index and a worktree in `temp`."""

    def __init__(self, repository: Repository, commit: str, temp: Path) -> None:
        self._repository, self._commit, self._temp = repository, commit, temp
        self._work = temp / "work"
        self._work.mkdir()
        env = {"GIT_DIR": str(repository.git_dir), "GIT_WORK_TREE": str(self._work)}
        env |= {"GIT_INDEX_FILE": str(temp / "index"), "GIT_ATTR_NOSYSTEM": "1"}
        self._git = partial(git, self._work, env=env, settings=_SETTINGS)
        self._config = GitConfig(repository.git_dir, env)
        self._entries: dict[str, _Entry] = {}
        for row in split_paths(self._git("ls-tree", "-r", "-z", commit)):
            about, _, name = row.partition("\t")
            require_plain_name(name)
            self._entries[name] = _Entry(about[:6], about.split()[2])

    def files(self) -> Iterator[tuple[str, str, bytes]]:
        """Yield the name, mode and bytes of each file."""
        names = [name for name, entry in self._entries.items() if entry.mode != _SUBMODULE]
        attributes = self._attributes([n for n in names if self._entries[n].mode != "120000"])
        filters = {name: given.get("filter") for name, given in attributes.items()}
        converted = self._convert(names, attributes)
        for name, stored in zip(names, self._blobs(names), strict=True):
            data = (self._work / name).read_bytes() if name in converted else stored
            if filters.get(name) == "lfs" and (pointer := _LFS_POINTER.fullmatch(stored)):
                data = self._large_file(name, pointer[1].decode())
            yield name, self._entries[name].mode, data

    def _blobs(self, names: list[str]) -> Iterator[bytes]:
        wanted = "".join(f"{self._entries[name].object}\n" for name in names).encode()
        with (self._temp / "blobs").open("w+b") as stream:
            self._git("cat-file", "--batch", "--buffer", stdin=wanted, into=stream)
            stream.seek(0)
            for name in names:
                size = stream.readline().split()[-1]
                if not size.isdigit():
                    cause = f"{self._repository.root} lacks the bytes of {self._named(name)}"
                    raise GitError(cause, "fetch that commit whole")
                yield stream.read(int(size))
                stream.read(1)

    def _attributes(self, names: list[str]) -> dict[str, dict[str, str]]:
        """Return the attributes by which a checkout changes a file's bytes."""
        self._git("read-tree", "--no-recurse-submodules", self._commit)
        asked = ("check-attr", "--cached", "-z", "--stdin", *_CONVERSIONS)
        fields = split_paths(self._git(*asked, stdin=join_paths(names)))
        found: dict[str, dict[str, str]] = {}
        for name, attribute, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            if value not in ("unspecified", "unset", "lf"):
                found.setdefault(name, {})[attribute] = value
        return found

    def _convert(self, names: list[str], attributes: dict[str, dict[str, str]]) -> set[str]:
        """Have git write the files that it converts, and return their names."""
        converted = [name for name in attributes if attributes[name].get("filter") != "lfs"]
        drivers = {
            driver
            for driver in {attributes[name].get("filter") for name in converted}
            if any(self._config.get(f"filter.{driver}.{key}") for key in ("smudge", "process"))
        }
        # A filter may be a script among the other files.
        first = [name for name in names if name not in attributes] if drivers else []
        required = [f"filter.{driver}.required=true" for driver in drivers]
        if converted:
            try:
                paths, settings = join_paths([*first, *converted]), [*_SETTINGS, *required]
                self._git("checkout-index", "-f", "-z", "--stdin", stdin=paths, settings=settings)
            except GitError as error:
                cause = f"git cannot check out {self._commit[:12]}: {error.stderr}"
                raise GitError(cause, "mend what that names", "choose another commit") from None
        return set(converted)

    def _large_file(self, name: str, oid: str) -> bytes:
        path = lfs_store(self._repository, self._config) / "objects" / oid[:2] / oid[2:4] / oid
        if path.is_file() and hex_of(digest(data := path.read_bytes())) == oid:
            return data
        cause = f"Git LFS does not have {self._named(name)} on this machine"
        fetch = f"`git lfs fetch origin {self._commit}`"
        raise AgisterError(cause, f"run {fetch} in {self._repository.root}")

    def submodules(self) -> Iterator[tuple[str, Repository, str]]:
        """Yield the path, repository and commit of each submodule that a clone would fill."""
        links = {path: at for path, (mode, at) in self._entries.items() if mode == _SUBMODULE}
        declared = self._declared() if links and ".gitmodules" in self._entries else {}
        names = {path: key.removesuffix(".path") for key, path in declared.items() if _is_path(key)}
        for path, at in links.items():
            key = names.get(path)
            update = self._config.get(f"{key}.update", declared.get(f"{key}.update", ""))
            if key and update != "none":
                yield path, self._submodule(path, key, at), at

    def _declared(self) -> dict[str, str]:
        listed = self._git("config", "--blob", self._entries[".gitmodules"].object, "--list", "-z")
        return dict(row.partition("\n")[::2] for row in split_paths(listed))

    def _submodule(self, path: str, key: str, commit: str) -> Repository:
        """Find it where it is checked out, or where git keeps one that has since been removed."""
        outer, name = self._repository, key.removeprefix("submodule.")
        kept = [folder / "modules" / name for folder in (outer.git_dir, outer.common_dir)]
        places = [repository_at(outer.root / path)]
        places += [Repository(outer.root / path, each, each) for each in kept if each.is_dir()]
        for inner in filter(None, places):
            env = {"GIT_DIR": str(inner.git_dir), "GIT_WORK_TREE": str(self._work)}
            asked = f"{commit}\n".encode()
            if b" commit " in git(self._work, "cat-file", "--batch-check", env=env, stdin=asked):
                return inner
        raise AgisterError(
            f"the submodule {self._named(path)} is at {commit[:12]}, which is not on this machine",
            f"run `git submodule update --init --recursive` in {outer.root}, with that commit out",
            f"leave the submodule out with `git config {key}.update none`",
        )

    def _named(self, name: str) -> str:
        return f"{name} of {self._commit[:12]}"


def _is_path(key: str) -> bool:
    return key.startswith("submodule.") and key.endswith(".path")
