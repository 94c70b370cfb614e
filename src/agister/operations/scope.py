"""What one server may read, and where it may start runs."""

from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from agister.common.errors import AgisterError
from agister.engine.project import Project, project_in
from agister.operations.errors import blaming
from agister.record.index.entries import Filter
from agister.record.index.query import Page, find_runs
from agister.record.run_folder import RunFolder
from agister.record.store import Store, is_run_id


@dataclass(frozen=True)
class Scope:
    store: Store
    directories: tuple[Path, ...]  # runs start only in these; the first is the default
    closing: Event = field(default_factory=Event, kw_only=True)  # set when the server must stop

    def run_id(self, name: str) -> str:
        """Resolve an id, a part of one, or `last`. A server never takes a path for a run."""
        return self.store.find(name)

    def run(self, name: str) -> RunFolder:
        run_id = self.run_id(name)
        return RunFolder(self.store.read(run_id), self.store.folder(run_id))

    def runs(self, run_filter: Filter, limit: int, before: str | None) -> Page:
        """Return a page of runs. A whole id as `before` holds even if that run is deleted."""
        if before is not None and not is_run_id(before):
            with blaming("before"):
                before = self.run_id(before)
        return find_runs(self.store, run_filter, limit=limit, before=before)

    def default_project(self) -> Project:
        return project_in(self.directories[0], self.store.home)

    def project(self, directory: str | None = None) -> Project:
        """Return the project there, with its settings as they are now, if runs may start in it."""
        first, roots = self.directories[0], self._roots()
        try:
            asked = (first / directory).resolve() if directory else first
            is_inside = any(map(asked.is_relative_to, roots)) and asked.is_dir()
        except (OSError, ValueError, RuntimeError):
            is_inside = False
        project = project_in(asked, self.store.home) if is_inside else None
        # A repository that lies inside a served one has settings that nobody chose to trust.
        if project is None or (project.repository and project.root not in roots):
            cause = f"runs start only in {', '.join(map(str, self.directories))}"
            fix = "start the server as `agister serve --dir DIR` to add a place"
            raise AgisterError(cause, fix, field="dir", category="forbidden")
        return project

    def _roots(self) -> list[Path]:
        """Return the worktree of each directory, or outside git the directory itself."""
        return [
            next((path for path in (start, *start.parents) if (path / ".git").exists()), start)
            for start in self.directories
        ]
