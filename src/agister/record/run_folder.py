"""A run with its folder, in the store or exported, and checked reads of its files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from agister.common.errors import AgisterError, RunError
from agister.common.files import digest, hex_of
from agister.common.jsonvalues import MAX_STORED_DEPTH, parse_json
from agister.record.journal import RECORD
from agister.record.log.codec import EVENTS, DamagedRun
from agister.record.log.reader import LogReader, has_log
from agister.record.model import Artifact, Call, Definition, Input, Record, Transition
from agister.record.store import Store, read_folder


def folder_named(store: Store, name: str, besides: str | None = None) -> Path:
    """Find a run's folder by its id, a part of that, `last` or a path, without reading the run."""
    if "/" not in name and not has_log(Path(name)):
        return store.folder(store.find(name, besides=besides))
    folder = Path(os.path.expanduser(name)).resolve()  # noqa: PTH111 (that raises for ~nobody)
    if not any((folder / part).is_file() for part in (EVENTS, RECORD)):
        raise AgisterError(f"{name} is not a run's folder", f"name the one that holds {EVENTS}")
    return folder


class DamagedFile(RunError):
    def __init__(self, path: Path) -> None:
        super().__init__("reuse", f"{path} is missing, or is not as its run recorded it")


class RunFolder(NamedTuple):
    """A run with its folder, which may be an exported one."""

    record: Record
    folder: Path

    @classmethod
    def find(cls, store: Store, name: str, besides: str | None = None) -> "RunFolder":
        folder = folder_named(store, name, besides)
        return cls(read_folder(folder), folder)

    def read(self, path: str, expected: str) -> bytes:
        """Read a file of the run, which must lie inside its folder and have that digest."""
        file = self.folder / path
        with suppress(OSError, ValueError):
            is_plain = not path.startswith("/") and ".." not in Path(path).parts
            if is_plain and file.resolve().is_relative_to(self.folder.resolve()):
                data = file.read_bytes()
                if digest(data) == expected:
                    return data
        raise DamagedFile(file)

    def text(self, artifact: Artifact | None) -> str:
        """Read an artifact as text. A patch need not be UTF-8, so to apply one, use `read`."""
        data = self.read(artifact.path, artifact.digest) if artifact else b""
        return data.decode(errors="replace")

    def input_text(self, item: Input) -> str:
        return self.read(item.artifact, item.digest).decode() if item.artifact else item.value or ""

    def definition_text(self, file: Definition | None) -> str:
        data = self.read(f"definitions/{hex_of(file.digest)}", file.digest) if file else b""
        return data.decode(errors="replace")

    def output(self, call: Call) -> Any:
        """Return a call's output. A long one is read from its artifact."""
        for name, artifact in call.result.artifacts.items():
            if name.startswith("output-"):
                text = self.text(artifact)
                return parse_json(text, MAX_STORED_DEPTH) if name.endswith(".json") else text
        return call.result.output

    def logged_calls(self) -> dict[str, Call]:
        """Return the calls in the log, up to the first break in its hash chain."""
        reader, head = LogReader(self.folder), None
        calls: list[Call] = []
        vouched_for = seen = 0
        with suppress(DamagedRun):
            for event in reader.replay():
                if event.prev != head:
                    break
                head, calls = reader.fold.record.events.head, reader.fold.record.calls
                vouched_for, seen = seen, len(calls)
            else:
                vouched_for = seen
        return {call.step: call for call in calls[:vouched_for]}

    def transitions(self) -> Iterator[Transition]:
        """Yield every recorded change of content, those of calls and forks included."""
        yield from self.record.transitions
        for call in self.record.calls:
            before, after = call.content.before, call.content.after
            if call.patch and before and after:
                is_own = call.writes and not call.foreign
                yield Transition(before, after, call.patch, call.step, is_own)
        for fork in self.record.forks:
            if fork.patch and fork.result:
                yield Transition(fork.base, fork.result, fork.patch, fork.name, own=True)


def readable_runs(store: Store, run_ids: Iterable[str]) -> Iterator[RunFolder]:
    """Yield those runs of the store, but for the damaged and the deleted."""
    for run_id in run_ids:
        with suppress(DamagedRun):
            yield RunFolder(store.read(run_id), store.folder(run_id))
