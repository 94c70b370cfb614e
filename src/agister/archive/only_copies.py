"""Find what only a run's folder holds: what a person wrote, or a result that was never applied."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from agister.common.text import listing
from agister.engine.workspace.file_records import bytes_name, read_record
from agister.record.index.entries import Filter
from agister.record.index.query import find_runs
from agister.record.model import RUN_FORK, Artifact, fork_named
from agister.record.run_folder import DamagedFile, RunFolder, readable_runs
from agister.record.store import Store
from agister.worktree.git import GitError, git, line

_FILE_START = re.compile(rb"(?m)^(?=diff --git )")
_NEW_BLOB = re.compile(rb"(?m)^index [0-9a-f]+\.\.([0-9a-f]+)")
_NEW_NAME = re.compile(rb'(?m)^\+\+\+ "?b/(.*?)"?\t?$|^diff --git "?a/.* "?b/(.*?)"?$')
_ESCAPE = re.compile(rb"\\(?:[0-7]{3}|.)")
_ADDED = re.compile(rb"(?m)^\+(.*)$")
_YOURS = "it holds the only copy of your edit to {files}, in {place}"
_UNAPPLIED = "it holds the only copy of its changes to {files}, which {root} lacks"
_DROPPED = (
    "it holds what {what} dropped from {files}, in {place}, "
    "which may be the only copy of an edit that you made while that step ran"
)


class FileVersion(NamedTuple):
    """A file as a run's folder holds it."""

    path: str
    id: str  # its blob, or the digest of its bytes
    lines: frozenset[bytes] | None  # the lines that it adds; None if it is not text
    place: str
    dropped_by: str | None = None  # None if it is known to be a person's


def only_copy_warnings(store: Store, deleted: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield a run's id and a warning, for each only copy that deleting those runs would lose."""

    @cache
    def held_by_others(root: str) -> set[tuple[str, str]]:
        entries = find_runs(store, Filter(places=[root])).entries
        staying = readable_runs(store, (e.run_id for e in entries if e.run_id not in deleted))
        return {version[:2] for run in staying for version in (*_versions(run), *_result_of(run))}

    def is_lost(root: str, version: FileVersion) -> bool:
        return not _survives(Path(root), version) and version[:2] not in held_by_others(root)

    for run in readable_runs(store, deleted):
        if run.record.in_place is None:
            continue
        root = run.record.in_place.path
        lost: dict[tuple[str, str | None], set[str]] = defaultdict(set)
        for version in _versions(run):
            if is_lost(root, version):
                lost[version.place, version.dropped_by].add(version.path)
        if unapplied := [v.path for v in _result_of(run) if is_lost(root, v)]:
            yield run.folder.name, _UNAPPLIED.format(files=listing(unapplied), root=root)
        for (place, what), paths in lost.items():
            template, files = _DROPPED if what else _YOURS, listing(sorted(paths))
            yield run.folder.name, template.format(files=files, place=run.folder / place, what=what)


def _result_of(run: RunFolder) -> Iterator[FileVersion]:
    """Yield the files that a run made in a fork, for the user to apply."""
    fork = fork_named(run.record, RUN_FORK)
    if fork and fork.patch:
        yield from _in_patch(run, fork.patch, None)


def _versions(run: RunFolder) -> Iterator[FileVersion]:
    forks = {fork.name for fork in run.record.forks}

    def is_in_fork(step: str | None) -> bool:
        """Whether a step worked in a fork, where it never touched the user's files."""
        return step is not None and any(str(up) in forks for up in (step, *Path(step).parents))

    for edge in run.transitions():
        if not edge.own and not is_in_fork(edge.step):
            yield from _in_patch(run, edge.patch, None)
    for edge in run.record.transitions:
        if edge.own and not is_in_fork(edge.step):
            yield from _in_patch(run, edge.patch, "a revert")
    if patch := run.record.result.artifacts.get("rewind.patch"):
        yield from _in_patch(run, patch, "--rewind")
    yield from _unseen_by_git(run)


def _in_patch(run: RunFolder, patch: Artifact, dropped_by: str | None) -> Iterator[FileVersion]:
    try:
        parts = _FILE_START.split(run.read(patch.path, patch.digest))
    except DamagedFile:
        return
    for part in parts:
        header, _, hunks = part.partition(b"\n@@")
        blob, names = _NEW_BLOB.search(header), _NEW_NAME.findall(header)
        if blob and names and blob[1].strip(b"0"):
            lines = None if b"\nGIT binary patch\n" in header else frozenset(_ADDED.findall(hunks))
            path = _unquoted(max(names[-1]))
            yield FileVersion(path, blob[1].decode(), lines, patch.path, dropped_by)


def _unquoted(name: bytes) -> str:
    raw = _ESCAPE.sub(lambda escape: escape[0].decode("unicode_escape").encode("latin-1"), name)
    return os.fsdecode(raw)


def _unseen_by_git(run: RunFolder) -> Iterator[FileVersion]:
    """Yield the saved bytes that a step found on disk, and that no step had written."""
    artifacts, written = run.record.result.artifacts, set()
    in_place = (call for call in run.record.calls if call.workspace is None)
    kept = (pair for call in in_place for pair in call.result.artifacts.items())
    for name, artifact in kept:
        if not name.startswith("files-"):
            continue
        with suppress(DamagedFile):
            for path, (before, after) in read_record(run, artifact).changes.items():
                saved = artifacts.get(bytes_name(before.form))
                if saved and before.form not in written:
                    lines = frozenset(run.read(saved.path, saved.digest).split(b"\n"))
                    yield FileVersion(path, saved.digest, lines, saved.path)
                written |= {before.form, after.form}


def _survives(root: Path, version: FileVersion) -> bool:
    """Whether the file still has every line of it, or the repository has all of it."""
    file = root / version.path
    with suppress(OSError):
        if version.lines is not None:
            data = file.read_bytes() if file.is_file() else b""
            if _trimmed(version.lines) <= _trimmed(data.split(b"\n")):
                return True
    if version.id.startswith("sha256:") or not (root / ".git").exists():
        return False
    with suppress(GitError):
        if file.is_file() and line(git(root, "hash-object", "--", version.path)) == version.id:
            return True
    with suppress(GitError):
        git(root, "cat-file", "-e", version.id)  # spares a search of the whole history
        # That is not enough, since whatever was once staged lies there until git prunes it.
        return bool(git(root, "log", "--all", "-1", "--format=%H", f"--find-object={version.id}"))
    return False


def _trimmed(lines: Collection[bytes]) -> set[bytes]:
    return {text.removesuffix(b"\r") for text in lines} - {b""}
