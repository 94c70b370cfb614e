"""Let a session's fork go on from an earlier one, so that its one patch holds the work of both."""

import copy

from msgspec import structs

from agister.common.errors import RunError
from agister.engine.history import EarlierFork, History
from agister.engine.replay.rebuild import Trees
from agister.engine.workspace.workspace import Workspace
from agister.record.model import RUN_FORK
from agister.record.run_folder import RunFolder
from agister.record.store import Store


class ForkHistory(History):
    def __init__(self, store: Store, workspace: Workspace, earlier: EarlierFork) -> None:
        """Raises RunError if the fork's files cannot be made again from `workspace`."""
        fork, source = earlier
        self._earlier = EarlierFork(structs.replace(fork, name=RUN_FORK), source)
        self._trees = Trees(workspace, _with_opened_runs(store, source))
        if not all(map(self.rebuild, (fork.base, fork.content.before, fork.content.after))):
            cause = f"the files that the fork {fork.path} was made from are no longer here"
            fixes = ("put them back", "copy what you need from that fork, or from the run's patch")
            raise RunError("worktree", cause, *fixes)

    def fork(self, name: str) -> EarlierFork:
        return self._earlier

    def rebuild(self, content: str | None) -> bool:
        return content is not None and self._trees.rebuild(content)

    def was_changed_in_sessions(self, left: tuple[str | None, str | None]) -> bool:
        return True  # whatever a person did there since is part of the result

    def in_fork(self, workspace: Workspace, resumed: EarlierFork | None) -> History:
        forked = copy.copy(self)
        forked._trees = self._trees.for_workspace(workspace)
        return forked


def _with_opened_runs(store: Store, source: RunFolder) -> list[RunFolder]:
    """Return a run and those that it goes on from. One that was killed has no patch of its own."""
    runs = [source]
    while (link := runs[-1].record.links.get("opened_from")) and store.folder(link.run).is_dir():
        runs.append(RunFolder.find(store, link.run))
    return runs
