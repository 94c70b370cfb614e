"""What one server may read and start."""

from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from agister.common.errors import AgisterError
from agister.common.text import listing
from agister.engine.project import Project, project_in
from agister.plan.resolver import Resolver
from agister.record.run_folder import RunFolder
from agister.record.store import Store


@dataclass(frozen=True)
class Served:
    store: Store
    directory: Path
    allowed: tuple[str, ...]  # the workflows that may be started
    closing: Event = field(default_factory=Event)

    def launch(self) -> Project:
        """Read anew each time, as settings are edited while a server lives."""
        return project_in(self.directory, self.store.home)

    def resolver(self) -> Resolver:
        settings = self.launch().settings
        if settings.problems:
            raise AgisterError(listing(map(str, settings.problems), 3))
        return Resolver(settings)

    def run_id(self, name: str) -> str:
        """Unlike the command line, a caller cannot name a folder."""
        if "/" in name:
            raise AgisterError("a run is not named by a path; give its id, part of it, or `last`")
        return self.store.find(name)

    def run(self, name: str) -> RunFolder:
        run_id = self.run_id(name)
        return RunFolder(self.store.read(run_id), self.store.folder(run_id))
