"""Rebuild the contents that an earlier run went through, from its patches."""

import copy
from collections import deque
from collections.abc import Iterable

from agister.engine.workspace.workspace import Workspace
from agister.record.model import Transition
from agister.record.run_folder import DamagedFile, RunFolder
from agister.worktree.git import GitError

_Hop = tuple[str, Transition, RunFolder]  # a content, a patch at that content, and the patch's run


class Trees:
    """Rebuilds recorded contents in the scratch store, by applying patches either way."""

    def __init__(self, workspace: Workspace, runs: Iterable[RunFolder]) -> None:
        self._objects = workspace.objects
        self._links: dict[str, list[_Hop]] = {}
        self._known = {workspace.on_disk or ""}
        for run in runs:
            place, repository = run.record.in_place, workspace.repository
            # A fork that a resume took over began at an earlier HEAD.
            for head in {place.head, *(fork.head for fork in run.record.forks)} if place else ():
                if repository and (head is None or repository.commit(head)):
                    self._known.add(workspace.content.of_commit(head))
            for edge in run.transitions():
                self._links.setdefault(edge.before, []).append((edge.after, edge, run))
                self._links.setdefault(edge.after, []).append((edge.before, edge, run))

    def for_workspace(self, fork: Workspace) -> "Trees":
        """Return the same patches for a fork, which can read what has been rebuilt here."""
        forked = copy.copy(self)
        forked._objects, forked._known = fork.objects, {*self._known, fork.on_disk or ""}
        return forked

    def add(self, content: str) -> None:
        self._known.add(content)

    def edits_between(self, first: str, last: str) -> list[Transition] | None:
        """List a person's edits between two contents, or None if they are mixed with the steps'."""
        if self._route(last, {first}, own_only=True) is not None:
            return []
        if (route := self._route(last, {first}, own_only=False)) is None:
            return None
        edits = [(start, edge, run) for start, edge, run in route if not edge.own]
        for start, edge, run in edits:
            mixed = any(c.writes and c.patch == edge.patch for c in run.record.calls)
            if mixed or edge.step is None or start != edge.before:
                return None
        return [edge for _, edge, _ in edits]

    def rebuild(self, content: str) -> bool:
        route = self._route(content, self._known, own_only=False)
        for start, edge, run in route or ():
            reverse = start != edge.before
            end = edge.before if reverse else edge.after
            try:
                run.read(edge.patch.path, edge.patch.digest)
                built = self._objects.apply(start, run.folder / edge.patch.path, reverse=reverse)
            except (DamagedFile, GitError):
                return False
            if built != end:
                return False
            self._known.add(end)
        return route is not None

    def _route(self, goal: str, starts: set[str], *, own_only: bool) -> list[_Hop] | None:
        """Find the shortest chain of patches from any of `starts` to `goal`."""
        onward: dict[str, _Hop | None] = {goal: None}
        pending = deque([goal])
        while pending:
            here = pending.popleft()
            if here in starts:
                route = []
                while hop := onward[here]:
                    route.append((here, hop[1], hop[2]))
                    here = hop[0]
                return route
            for there, edge, run in self._links.get(here, ()):
                if there not in onward and (edge.own or not own_only):
                    onward[there] = (here, edge, run)
                    pending.append(there)
        return None
