"""What every step of a run shares."""

import errno
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from agister.common.errors import RunError, reason
from agister.common.files import digest, hex_of
from agister.common.redaction import Redactor
from agister.engine.control import Control
from agister.engine.limits import Limits
from agister.engine.overrides import TestOverrides
from agister.engine.replay.command_inputs import Reach
from agister.engine.workspace.content_tracker import ContentTracker
from agister.engine.workspace.ignored_watch import IgnoredWatch
from agister.engine.workspace.workspace import Workspace
from agister.plan.steps.output_readers import Readers
from agister.record import events
from agister.record.errors import stored_error
from agister.record.journal import Journal, Writer, storage_error
from agister.record.model import Artifact, Definition, Error, InPlace
from agister.record.request import Request
from agister.record.store import Store
from agister.runtimes import ADAPTERS
from agister.settings.catalog import Document
from agister.worktree.git import REDIRECTS

if TYPE_CHECKING:
    from agister.engine.replay.resume import Resume
    from agister.engine.replay.reuse import Reuse

_NOT_INHERITED = frozenset(
    (
        *REDIRECTS,
        *("AGISTER_TURN", "AGISTER_OUTPUT_SCHEMA", "AGISTER_TOKEN"),
        *(name for markers in ADAPTERS.values() for name in markers),
    )
)


def inherited_env() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}


class RunContext:
    workspace: Workspace

    def __init__(
        self,
        request: Request,
        store: Store,
        history: Store,
        journal: Journal,
        limits: Limits,
        stand_ins: TestOverrides,
    ) -> None:
        """The run goes to `store`, and earlier ones are in `history`. A dry run has two."""
        self.history = history
        self.stand_ins = stand_ins
        self.request = request
        self.store = store
        self.journal = journal
        self.limits = limits
        self.id = journal.record.run_id
        self.scratch = store.scratch(self.id)
        self.env = inherited_env()
        self.redactor = Redactor(self.env)
        self.readers = Readers()
        self.versions: dict[tuple[str, ...], str | None] = {}
        self.kept_inputs: dict[tuple[str, str], Artifact] = {}  # by file stem and digest
        self.input_stems: set[str] = set()  # in one case, as some file systems see them
        self.streams: dict[Path, bytes] = {}  # input files that can be read only once
        self.worktree_id: str | None = None
        self.control = Control(self)
        self.timeline = ContentTracker(self)
        self.reach = Reach(self)
        self.ignored = IgnoredWatch(self)
        self.reuse: Reuse | None = None
        self.resume: Resume | None = None
        self.disk_full: RunError | None = None
        self.withheld: list[str] = []  # the changed files, if no patch of them may be kept
        self.has_started = False  # some step was not taken from an earlier run
        self.has_worked = False  # and its program really ran
        self.unknown_since: str | None = None  # in a dry run, the writer that would run first

    def is_same_worktree(self, place: InPlace | None) -> bool:
        here = (str(self.workspace.root), self.worktree_id)
        return place is not None and (place.path, place.worktree_id) == here

    def emit(self, event: events.Event, step: str | None = None) -> None:
        self.journal.emit(event, step)
        if self.journal.failure:
            self.limits.stop(self.journal.failure)

    def warn(self, message: str, step: str | None = None) -> None:
        self.emit(events.WarningRaised(self.redactor.redact_all(message)), step)

    def write(self, path: str, data: bytes | Writer, step: str | None = None) -> Artifact | None:
        """Keep a file in the run's folder. If that fails, only a full disk ends the run."""
        try:
            return self.journal.write(path, data)
        except (OSError, RunError) as error:
            why = reason(error) if isinstance(error, OSError) else str(error)
            why = why.replace(f"{self.journal.folder}/", "")
            self.emit(events.ArtifactFailed(path.removeprefix("artifacts/"), why), step)
            self.warn(f"{path} could not be kept: {why}", step)
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                self.disk_full = storage_error(error)
                self.limits.stop(self.disk_full)
            return None

    def keep(self, name: str, data: bytes | Writer, step: str | None = None) -> Artifact | None:
        """Keep a file that the result lists by name."""
        if artifact := self.write(f"artifacts/{name}", data, step):
            self.emit(events.ArtifactKept(name, artifact), step)
        return artifact

    def child_env(self, step: str, declared: Mapping[str, str]) -> dict[str, str]:
        own = {"PWD": str(self.workspace.root), "AGISTER_RUN_ID": self.id, "AGISTER_STEP": step}
        return {**self.env, **declared, **own}

    def error(self, error: RunError | None) -> Error | None:
        if error is None:
            return None
        return stored_error(error, self.redactor.redact_all)


def file_stem(step: str) -> str:
    stem = step.replace("/", ".")
    return stem if len(stem) <= 120 else f"{stem[:100]}.{hex_of(digest(stem))[:16]}"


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
        for source in document.sources
    ]
