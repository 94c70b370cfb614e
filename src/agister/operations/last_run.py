"""Which run `last` means to a command that steers one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from agister.record.log.codec import DamagedRun
from agister.record.model import LIVE, Record
from agister.record.store import Store


def run_to_steer(store: Store, name: str) -> str:
    """Return the id that `name` means. `last` is the newest live run, if there is one."""
    return _find(store, name, lambda record: True)


def run_to_resume(store: Store, name: str, *, new_limits: bool) -> str:
    """Return the id that `name` means. `last` is the newest paused or held run, if there is one.

    A live run takes no new limits, so with those none is preferred.
    """
    return _find(store, name, lambda record: not new_limits and bool(record.paused or record.held))


def run_to_open(store: Store, name: str) -> str:
    """Return the id that `name` means. `last` only passes over refused runs."""
    return _find(store, name, lambda record: False)


def _find(store: Store, name: str, is_preferred: Callable[[Record], bool]) -> str:
    newest = store.find(name)
    if name != "last":
        return newest
    unfinished = set(store.unfinished())
    newest_first = store.ids(since=min(unfinished)) if unfinished else []
    for record in _readable(store, (run_id for run_id in newest_first if run_id in unfinished)):
        if record.status in LIVE and is_preferred(record):
            return record.run_id
    # A damaged run is not passed over here, or an older run would be resumed in its place.
    admitted = (run_id for run_id in store.ids() if store.read(run_id).status != "refused")
    return next(admitted, newest)


def _readable(store: Store, run_ids: Iterable[str]) -> Iterator[Record]:
    for run_id in run_ids:
        with suppress(DamagedRun):
            yield store.read(run_id)
