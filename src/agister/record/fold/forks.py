"""The part of the fold that follows a run's forks, and the choices among them."""

from msgspec import structs

from agister.record import events as e
from agister.record.model import ContentIds, Record


class ForkFold:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._places: dict[str, int] = {}  # in `record.forks`, by name

    def apply(self, event: e.Event) -> None:
        forks = self._record.forks
        match event:
            case e.ForkOpened() | e.ForkEnded():
                place = self._places.setdefault(event.fork.name, len(forks))
                forks[place : place + 1] = [structs.replace(event.fork)]
            case e.StepEnded(content=str(), workspace=str()) | e.WorktreeSeen(workspace=str()):
                self._seen(event.workspace, event.content, event.head)
            case e.WorktreeMoved(workspace=str()):
                self._seen(event.workspace, event.after, None)
            case e.FilesSetAside(workspace=str(name)) if name in self._places:
                fork = forks[self._places[name]]
                fork.set_aside = [*fork.set_aside, *event.paths]
            case e.TrySelected():
                self._record.selections.append(event.selection)
            case e.RunFinished():
                for fork in forks:
                    if fork.status == "running":
                        fork.status, fork.error = event.status, event.error

    def _seen(self, name: str | None, content: str | None, head: str | None) -> None:
        if name in self._places:
            fork = self._record.forks[self._places[name]]
            fork.content = ContentIds(fork.content.before, content)
            fork.head_after = head or fork.head_after
