"""Which run `last` means to a command that steers one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from agister.record.log.codec import DamagedRun
from agister.record.model import LIVE, Record
from agister.record.store import Store


def run_to_steer(store: Store, name: str) -> str:
    """Return the id that `name` means. `last` is the newest live run, if there is one.

    An interactive session comes after the others, since its person steers it at its terminal.
    """
    return _find(store, name, lambda record: not record.request.interactive, lambda record: True)


def run_to_resume(store: Store, name: str, *, new_limits: bool) -> str:
    """Return the id that `name` means. `last` is the newest paused or held run, if there is one.

    A live run takes no new limits, so with those none is preferred.
    """
    return _find(store, name, lambda record: not new_limits and bool(record.paused or record.held))


def run_to_open(store: Store, name: str) -> str:
    """Return the id that `name` means. `last` only passes over refused runs."""
    return _find(store, name)


def _find(store: Store, name: str, *preferences: Callable[[Record], bool]) -> str:
    newest = store.find(name)
    if name != "last":
        return newest
    unfinished = set(store.unfinished())
    newest_first = store.ids(since=min(unfinished)) if unfinished else []
    for is_preferred in preferences:
        for record in _readable(store, (each for each in newest_first if each in unfinished)):
            if record.status in LIVE and is_preferred(record) and not record.request.unattended:
                return record.run_id
    # A damaged run is not passed over here, or an older run would be resumed in its place.
    admitted = (run_id for run_id in store.latest() if store.read(run_id).status != "refused")
    return next(admitted, newest)


def _readable(store: Store, run_ids: Iterable[str]) -> Iterator[Record]:
    for run_id in run_ids:
        with suppress(DamagedRun):
            yield store.read(run_id)
