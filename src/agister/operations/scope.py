"""What one server may read and start."""

import hmac
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from litestar.di import NamedDependency

from agister.engine.project import Project, project_in
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.web.errors import Refusal


@dataclass(frozen=True)
class ServerScope:
    store: Store
    directories: tuple[Path, ...]  # runs start only in these; the first is the default
    token: str
    port: int
    closing: Event = field(default_factory=Event)  # set when the server is told to stop

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def signed(self, words: str) -> str:
        """Only a holder of the token can make this, and it does not give the token away."""
        return hmac.new(self.token.encode(), words.encode(errors="replace"), "sha256").hexdigest()

    def run_id(self, name: str) -> str:
        """An id, `last` or a part of an id. Unlike on the command line, never a path."""
        return self.store.find(name)

    def run(self, name: str) -> RunFolder:
        run_id = self.run_id(name)
        return RunFolder(self.store.read(run_id), self.store.folder(run_id))

    def launch(self, directory: str | None = None) -> Project:
        """Where a run may start, with its settings as they are now."""
        first = self.directories[0]
        try:
            asked = (first / directory).resolve() if directory else first
            is_near = any(map(asked.is_relative_to, self._roots())) and asked.is_dir()
        except (OSError, ValueError, RuntimeError):
            is_near = False
        launch = project_in(asked, self.store.home) if is_near else None
        # A repository that lies inside a served one has settings that nobody chose to trust.
        if launch is None or (launch.repository and launch.root not in self._roots()):
            said = f"runs start only in {', '.join(map(str, self.directories))}"
            raise Refusal(403, f"{said}; start the server with --dir to add a place", "dir")
        return launch

    def _roots(self) -> list[Path]:
        """The worktree of each directory, or outside git the directory itself."""
        found = ((d, *d.parents) for d in self.directories)
        return [next((p for p in up if (p / ".git").exists()), up[0]) for up in found]


TheSite = NamedDependency[ServerScope]  # as `site: TheSite`, a handler is given it
