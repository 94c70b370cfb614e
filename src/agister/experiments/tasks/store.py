"""The tasks of one home.

```
tasks/actions/<action>.json
tasks/<id>/states/000001.json  never changed; each names the digest of the one before
tasks/<id>/lock                held while a state is added
tasks/<id>/lease               held by the worker for as long as the task is `running`
tasks/<id>/attempt-<n>.log     the worker's progress
```
"""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct, structs

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, reason
from agister.common.files import digest, sync_folder, write_atomically
from agister.common.home import state_folder
from agister.common.locks import is_owned, locked_file
from agister.common.text import listing, suggest
from agister.experiments.tasks.model import ACTION_SCHEMA, STATE_SCHEMA, STATUSES, Action, Task
from agister.experiments.tasks.transitions import worker_lost

ACTION_ID = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")  # lower case, as some disks ignore case
TASK_ID_LENGTH = 12
_TASK_ID = re.compile(f"[0-9a-f]{{{TASK_ID_LENGTH}}}")
_Stored = TypeVar("_Stored", Action, Task)


class Unreadable(AgisterError):
    """A stored file is damaged, or of a later version."""

    category = "conflict"


class _SchemaField(Struct):
    schema: str


class TaskStore:
    def __init__(self, home: Path) -> None:
        self.home, self._folder = home, home / "tasks"

    def action_ids(self) -> list[str]:
        names = (path.stem for path in self._folder.glob("actions/*.json"))
        return sorted(filter(ACTION_ID.fullmatch, names))

    def action(self, action_id: str) -> Action:
        if action_id not in (known := self.action_ids()):
            fix = suggest(action_id[:64], known, "a person must register it first")
            cause = f"there is no action {action_id[:64]!r}; {fix}"
            raise AgisterError(cause, field="action", category="not_found")
        return _load(self._folder / "actions" / f"{action_id}.json", Action, ACTION_SCHEMA)[0]

    def add_action(self, action: Action, *, replace: bool) -> None:
        """Without `replace`, raise FileExistsError if its id is taken."""
        (folder := state_folder(self.home, "tasks") / "actions").mkdir(mode=0o700, exist_ok=True)
        _write(folder / f"{action.action_id}.json", action, replace=replace)

    def ids(self) -> list[str]:
        names = {path.parent.parent.name for path in self._folder.glob("*/states/*.json")}
        return sorted(filter(_TASK_ID.fullmatch, names))

    def has(self, task_id: str) -> bool:
        return any(self._folder.glob(f"{task_id}/states/*.json"))

    def find(self, name: str) -> str:
        """Return the id that starts with `name`."""
        if _TASK_ID.fullmatch(name) and self.has(name):
            return name
        matches = [task_id for task_id in self.ids() if name and task_id.startswith(name)]
        if len(matches) == 1:
            return matches[0]
        cause = f"there is no task {name[:64]!r}"
        fix = f"`{agister_command('tasks', 'status')}` lists them"
        if matches:
            cause, fix = f"{name!r} fits several tasks ({listing(matches, 3)})", "give more of it"
        raise AgisterError(cause, fix, field="task_id", category="not_found")

    def states(self, task_id: str) -> list[Task]:
        """Return every stored state, oldest first. Raise Unreadable unless they form one chain."""
        states: list[Task] = []
        previous = None
        for revision in range(1, self._count(task_id) + 1):
            path = self._state_path(task_id, revision)
            state, its_digest = _load(path, Task, STATE_SCHEMA)
            if (state.task_id, state.revision) != (task_id, revision):
                raise _damaged(path, "it belongs to another task or revision")
            if state.previous != previous:
                raise _damaged(self._state_path(task_id, max(revision - 1, 1)), "it was changed")
            if state.status not in STATUSES:
                raise _damaged(path, "its status is unknown")
            states.append(state)
            previous = its_digest
        if not states:
            raise _damaged(self._folder / task_id / "states", "it holds no state")
        return states

    def read(self, task_id: str) -> Task:
        """Return the task as it stands. If its worker died it is interrupted, with no write."""
        with locked_file(self._folder / task_id / "lock"):
            task = self.states(task_id)[-1]
            return worker_lost(task) if self._has_lost_worker(task) else task

    def has_changed(self, task: Task) -> bool:
        return self._state_path(task.task_id, task.revision + 1).exists()

    def create(self, task: Task) -> Task:
        """Store a first state, unless another process did so first. Return the task."""
        (folder := state_folder(self.home, "tasks") / task.task_id).mkdir(0o700, exist_ok=True)
        with locked_file(folder / "lock"):
            if not self.has(task.task_id):
                (folder / "states").mkdir(exist_ok=True)
                _write(self._state_path(task.task_id, 1), task)
                sync_folder(folder)
                sync_folder(self._folder)
        return self.read(task.task_id)

    @contextmanager
    def locked(self, task_id: str) -> Iterator[Task]:
        """Hold the task's lock, and yield its last state. A worker's death is stored first."""
        with locked_file(self._folder / task_id / "lock"):
            task = self.states(task_id)[-1]
            yield self.add(task, worker_lost(task)) if self._has_lost_worker(task) else task

    def add(self, last: Task, state: Task) -> Task:
        """Inside `locked`, store `state` as the next revision, unless it is `last` itself."""
        if state is last:
            return last
        previous = digest(self._state_path(last.task_id, last.revision).read_bytes())
        state = structs.replace(state, revision=last.revision + 1, previous=previous)
        _write(self._state_path(state.task_id, state.revision), state)
        return state

    def lease(self, task_id: str) -> AbstractContextManager[int]:
        """Take it inside `locked`, before storing `running`, and keep it until the end is too."""
        return locked_file(self._folder / task_id / "lease")

    def log(self, task: Task) -> Path:
        return self._folder / task.task_id / f"attempt-{task.attempt}.log"

    def _has_lost_worker(self, task: Task) -> bool:
        return task.status == "running" and not is_owned(self._folder / task.task_id / "lease")

    def _count(self, task_id: str) -> int:
        return len(list(self._folder.glob(f"{task_id}/states/{'[0-9]' * 6}.json")))

    def _state_path(self, task_id: str, revision: int) -> Path:
        return self._folder / task_id / "states" / f"{revision:06}.json"


def _load(path: Path, kind: type[_Stored], schema: str) -> tuple[_Stored, str]:
    """Return what the file holds, and its digest."""
    try:
        data = path.read_bytes()
        if (found := msgspec.json.decode(data, type=_SchemaField).schema) != schema:
            raise Unreadable(f"{path} is stored as {found[:64]!r}", "upgrade Agister to read it")
        return msgspec.json.decode(data, type=kind), digest(data)
    except OSError as error:
        raise _damaged(path, reason(error)) from None
    except ValueError as error:
        raise _damaged(path, str(error)) from None


def _damaged(path: Path, why: str) -> Unreadable:
    return Unreadable(f"{path} is damaged ({why})", "restore it, or delete that task or action")


def _write(path: Path, value: Struct, *, replace: bool = False) -> None:
    data = msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"
    write_atomically(path, data, mode=0o400, sync=True, replace=replace)
    sync_folder(path.parent)
