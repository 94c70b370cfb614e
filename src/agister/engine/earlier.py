"""An earlier run, as reuse and resume need it: its calls, and the contents that it went through."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from agister.common.errors import AgisterError, RunError
from agister.common.files import digest
from agister.engine.workspace import Workspace
from agister.record.log import EVENTS, DamagedRun, Replay
from agister.record.store import Store, read_folder
from agister.record.types import Artifact, Call, Input, Record, Transition, whole_output
from agister.worktree.git import GitError


class Damaged(RunError):
    def __init__(self, path: Path) -> None:
        super().__init__("reuse", f"{path} is missing, or is not as its run recorded it")


class Stored(NamedTuple):
    """A run with its folder, which may be an exported one."""

    record: Record
    folder: Path

    @classmethod
    def find(cls, store: Store, name: str, besides: str | None = None) -> "Stored":
        if "/" in name or Path(name, EVENTS).is_file():
            folder = Path(name).expanduser().resolve()
            if not (folder / EVENTS).is_file():
                raise AgisterError(
                    f"{name} is not a run's folder; name the one that holds {EVENTS}"
                )
        else:
            folder = store.folder(store.find(name, besides=besides))
        return cls(read_folder(folder), folder)

    def read(self, path: str, expected: str) -> bytes:
        file = self.folder / path
        try:
            inside = (
                file.resolve().is_relative_to(self.folder.resolve())
                and ".." not in Path(path).parts
            )
            data = file.read_bytes() if inside and not path.startswith("/") else None
        except (OSError, ValueError):
            data = None
        if data is None or digest(data) != expected:
            raise Damaged(file)
        return data

    def text(self, artifact: Artifact | None) -> str:
        return self.read(artifact.path, artifact.digest).decode() if artifact else ""

    def input_text(self, item: Input) -> str:
        return self.read(item.artifact, item.digest).decode() if item.artifact else item.value or ""

    def output(self, call: Call) -> Any:
        return whole_output(call, self.text)

    def logged_calls(self) -> dict[str, Call]:
        """As the events have them, as far as each line's hash is the one in the next."""
        replay, head = Replay(self.folder), None
        calls: list[Call] = []
        sound = seen = 0
        with suppress(DamagedRun, OSError):
            for event in replay.advance():
                if event.prev != head:
                    break
                head, calls = replay.fold.record.events.head, replay.fold.record.calls
                sound, seen = seen, len(calls)
            else:
                sound = seen
        return {call.step: call for call in calls[:sound]}

    def transitions(self) -> Iterator[Transition]:
        yield from self.record.transitions
        for call in self.record.calls:
            before, after = call.content.before, call.content.after
            if call.patch and before and after:
                yield Transition(
                    before, after, call.patch, call.step, call.writes and not call.foreign
                )


class Recorded(NamedTuple):
    call: Call
    run: Stored


class Trees:
    """Rebuilds recorded contents in the scratch store, by applying patches either way."""

    def __init__(self, workspace: Workspace, runs: Iterable[Stored]) -> None:
        self._objects = workspace.objects
        self._links: dict[str, list[tuple[str, Transition, Stored]]] = {}
        self._known = {workspace.actual or ""}
        for run in runs:
            place = run.record.in_place
            if (
                place
                and workspace.repository
                and (place.head is None or workspace.repository.commit(place.head))
            ):
                self._known.add(workspace.content.of_commit(place.head))
            for edge in run.transitions():
                self._links.setdefault(edge.before, []).append((edge.after, edge, run))
                self._links.setdefault(edge.after, []).append((edge.before, edge, run))

    def add(self, content: str) -> None:
        self._known.add(content)

    def edits_between(self, first: str, last: str) -> list[Transition] | None:
        """A person's edits on the way, in order. None unless they can be told from the steps'."""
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
            end = edge.after if start == edge.before else edge.before
            try:
                run.read(edge.patch.path, edge.patch.digest)
                built = self._objects.apply(
                    start, run.folder / edge.patch.path, reverse=start != edge.before
                )
            except (Damaged, GitError):
                return False
            if built != end:
                return False
            self._known.add(end)
        return route is not None

    def _route(
        self, goal: str, starts: set[str], *, own_only: bool
    ) -> list[tuple[str, Transition, Stored]] | None:
        onward: dict[str, tuple[str, Transition, Stored] | None] = {goal: None}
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
