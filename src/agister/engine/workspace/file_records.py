"""The artifacts that say exactly how a step changed files, beside its patch.

`files-<step>.json` has each changed path's state before and after. `bytes-<digest>` holds a file's
bytes where git could not make them from its blob.
"""

import json
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Annotated

import msgspec

from agister.common.files import hex_of
from agister.record.journal import Writer
from agister.record.model import Artifact
from agister.record.run_folder import DamagedFile, RunFolder
from agister.worktree.file_state import FileChange, FileChanges, FileState, is_folder
from agister.worktree.ignored_moves import Fingerprint

REWIND = "rewind.json"
_LEAVES_WORKTREE = re.compile(r"(?i)^/|//|\0|(^|/)\.\.?(/|$)|(^|/)\.git/|^\.git$|^$")


class _State(msgspec.Struct, omit_defaults=True):
    mode: Annotated[str, msgspec.Meta(pattern=r"^[0-7]{1,6}\Z")] = "0"
    blob: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]*\Z")] = ""
    form: Annotated[str, msgspec.Meta(pattern=r"^(|crlf|unknown|sha256:[0-9a-f]{64})\Z")] = ""


class _Change(msgspec.Struct):
    before: _State
    after: _State


class FileRecord(msgspec.Struct):
    changes: FileChanges
    displaced: dict[str, Fingerprint] = {}  # ignored files that a lost step may have moved


def record_name(stem: str) -> str:
    return f"files-{stem}.json"


def bytes_name(digest: str) -> str:
    return f"bytes-{hex_of(digest)}"


def encode(record: FileRecord) -> bytes:
    def stored(state: FileState) -> _State:
        return _State(f"{state.mode:o}", state.blob, state.form)

    files = {p: _Change(*map(stored, change)) for p, change in sorted(record.changes.items())}
    fields = {name: msgspec.to_builtins(change) for name, change in files.items()}
    displaced = {"displaced": record.displaced} if record.displaced else {}
    # The standard encoder, since it can write a file name that is not UTF-8.
    return json.dumps({"files": fields, **displaced}, indent=1).encode() + b"\n"


def decode(data: bytes) -> FileRecord:
    """Parse a record, or raise ValueError. It may be a stranger's, so its paths are checked."""

    def state(path: str, stored: _State) -> FileState:
        mode = int(stored.mode, 8)
        kinds = (stat.S_IFDIR,) if is_folder(path) else (stat.S_IFREG, stat.S_IFLNK)
        if _LEAVES_WORKTREE.search(path) or (mode and stat.S_IFMT(mode) not in kinds):
            raise ValueError(path)
        return FileState(mode, stored.blob, stored.form)

    try:
        document = json.loads(data)
        files = {p: msgspec.convert(change, _Change) for p, change in document["files"].items()}
        displaced = {
            p: msgspec.convert(was, Fingerprint) for p, was in document.get("displaced", {}).items()
        }
    except (msgspec.ValidationError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(str(error)) from None
    if any(map(_LEAVES_WORKTREE.search, displaced)):
        raise ValueError("a path leads out of the worktree")
    changes = {p: FileChange(state(p, c.before), state(p, c.after)) for p, c in files.items()}
    return FileRecord(changes, displaced)


def read_record(run: RunFolder, artifact: Artifact) -> FileRecord:
    """Raises DamagedFile."""
    try:
        return decode(run.read(artifact.path, artifact.digest))
    except ValueError:
        raise DamagedFile(run.folder / artifact.path) from None


def artifacts_for(
    name: str, record: FileRecord, source_of: Callable[[str, FileState], Path | None]
) -> Iterator[tuple[str, bytes | Writer]]:
    """Yield each artifact's name and data. `source_of` finds the bytes that must be saved."""
    sources = {
        state.form: source
        for path, change in record.changes.items()
        for state in change
        if state.digest and (source := source_of(path, state))
    }
    for digest, source in sources.items():
        yield bytes_name(digest), partial(_copy, source)
    yield name, encode(record)


def _copy(source: Path, target: IO[bytes]) -> None:
    with source.open("rb") as file:
        shutil.copyfileobj(file, target)
