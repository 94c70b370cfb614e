"""Write a run's events and artifacts, and know which secrets to keep out of them."""

import errno
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agister.common.errors import RunError, reason
from agister.common.files import digest, hex_of
from agister.common.jsonvalues import as_text, map_strings
from agister.common.secrets.redactor import Redactor
from agister.common.text import shorten
from agister.common.threads import on_loop
from agister.engine.errors import without_flags
from agister.engine.limits import Limits
from agister.record import events
from agister.record.errors import stored_error
from agister.record.journal import Journal, Writer, storage_error
from agister.record.model import RUN_FORK, Artifact, Definition, Error, Record
from agister.record.store import Store
from agister.settings.catalog import Document
from agister.settings.kept_copies import kept_sources

_MAX_VALUE_IN_EVENT = 2000


class Recorder:
    """Stops the run's `limits` when the record can no longer be written."""

    def __init__(self, store: Store, journal: Journal, limits: Limits, redactor: Redactor) -> None:
        self.store = store  # a temporary one in a dry run
        self.journal = journal
        self.run_id = journal.record.run_id
        self.scratch = store.scratch(self.run_id)
        self.redactor = redactor
        self.disk_full: RunError | None = None
        self._limits = limits
        self._inputs: dict[tuple[str, str], Artifact] = {}  # by file stem and digest
        self._input_stems: set[str] = set()  # case-folded, since some file systems ignore case

    @property
    def record(self) -> Record:
        return self.journal.record

    def learn_secrets(self, env: Mapping[str, str]) -> None:
        self.redactor = self.redactor.including(env)

    def emit(self, event: events.Event, step: str | None = None) -> None:
        """Append an event. Worker threads go through the event loop, which keeps events ordered."""
        on_loop(lambda: self.journal.emit(event, step))
        if self.journal.failure:
            self._limits.stop(self.journal.failure)

    async def end_step(self, ended: events.StepEnded, step: str) -> None:
        """Record a step's end, and wait for the disk unless it failed.

        A failure must reach its group before another step starts there. Whoever goes on past a
        failure calls `sync`.
        """
        self.emit(ended, step)
        if ended.error is None:
            await self.sync()

    async def sync(self) -> None:
        """Wait until the end of every step so far is safely on disk."""
        await self.journal.sync()
        if self.journal.failure:
            self._limits.stop(self.journal.failure)

    def warn(self, message: str, step: str | None = None) -> None:
        self.emit(events.WarningRaised(self.redactor.redact_all(message)), step)

    def warn_once(self, message: str) -> None:
        if self.redactor.redact_all(message) not in self.record.result.warnings:
            self.warn(message)

    def write(self, path: str, data: bytes | Writer, step: str | None = None) -> Artifact | None:
        """Write a file in the run's folder. A failure is a warning, unless the disk is full."""
        try:
            return self.journal.write(path, data)
        except (OSError, RunError) as error:
            why = reason(error) if isinstance(error, OSError) else without_flags(error)
            why = why.replace(f"{self.journal.folder}/", "")
            self.emit(events.ArtifactFailed(path.removeprefix("artifacts/"), why), step)
            self.warn(f"{path} could not be kept: {why}", step)
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                self.disk_full = storage_error(error)
                self._limits.stop(self.disk_full)
            return None

    def save_artifact(
        self, name: str, data: bytes | Writer, step: str | None = None
    ) -> Artifact | None:
        """Write a file, and list it by name in the result."""
        artifact = self.write(f"artifacts/{name}", data, step)
        if artifact:
            self.emit(events.ArtifactKept(name, artifact), step)
        return artifact

    def save_input(self, stem: str, data: bytes, step: str | None) -> str | None:
        """Save an input's text, once for all calls that receive it, and return its path."""
        # On the loop, or two steps that run together could both choose one file name.
        return on_loop(lambda: self._save_input(stem, data, step))

    def _save_input(self, stem: str, data: bytes, step: str | None) -> str | None:
        key = (stem, digest(data))
        if key not in self._inputs:
            if stem.casefold() in self._input_stems:
                stem = f"{stem}.{file_stem(step or '')}"
            self._input_stems.add(stem.casefold())
            artifact = self.save_artifact(f"{stem}.txt", data, step)
            if artifact is None:
                return None
            self._inputs[key] = artifact
        return self._inputs[key].path

    def stored(self, error: RunError | None) -> Error | None:
        """Return the redacted form in which an event holds an error."""
        return None if error is None else stored_error(error, self.redactor.redact_all)

    def for_event(self, value: Any) -> Any:
        """Return a value without known secrets, and shortened if it is too long for an event."""
        redact, text = self.redactor.redact_known, as_text(value)
        if len(text) > _MAX_VALUE_IN_EVENT:
            return shorten(redact(text), _MAX_VALUE_IN_EVENT)
        return map_strings(value, redact)


def file_stem(step: str) -> str:
    stem = step.replace("/", ".")
    return stem if len(stem) <= 120 else f"{stem[:100]}.{hex_of(digest(stem))[:16]}"


def fork_stem(name: str) -> str:
    """Name a fork's folders. Only the whole run's has no dot, so no step's can be the same."""
    return "run" if name == RUN_FORK else file_stem(name)


def fork_scratch(scratch: Path, name: str) -> Path:
    return scratch / "forks" / fork_stem(name)


def definitions_of(documents: list[Document]) -> list[Definition]:
    return [
        Definition(
            str(document.ref),
            source.layer,
            source.path,
            source.digest,
            document.fields_from(source),
        )
        for document in documents
        for source in kept_sources(document)
    ]
