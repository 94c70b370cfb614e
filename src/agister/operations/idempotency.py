"""One run for one idempotency key. The key's digest is in the run's own metadata."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from agister.common.errors import AgisterError
from agister.common.files import digest, hex_of
from agister.common.home import state_folder
from agister.common.locks import try_lock
from agister.operations.errors import StartRefused
from agister.record.index.entries import Filter
from agister.record.index.query import find_runs
from agister.record.log.codec import DamagedRun
from agister.record.model import Record
from agister.record.store import Store

_FIELD = "idempotency_key"
MARKS = _OF_KEY, _OF_BODY = "idempotency", "idempotency_body"  # names in a run's metadata
_LONGEST, _PATIENCE = 255, 60


def was_refused_at_start(record: Record) -> bool:
    """The caller is answered as the first step starts, so a later refusal is the run's outcome."""
    return record.status == "refused" and not record.steps


class Claim:
    def __init__(self, store: Store, key: str, body: msgspec.Struct) -> None:
        if not 0 < len(key.strip()) <= _LONGEST:
            raise AgisterError(
                f"the idempotency key must have 1 to {_LONGEST} characters", field=_FIELD
            )
        self._store = store
        asked = msgspec.json.encode(body, order="sorted")
        self.marks = {_OF_KEY: digest(key), _OF_BODY: digest(asked)}

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Hand the descriptor to the runner, which then keeps the lock if the server is killed."""
        name = hex_of(self.marks[_OF_KEY])[:2]  # keys share files, so that these do not pile up
        path = state_folder(self._store.home, "starting") / name
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            deadline = time.monotonic() + _PATIENCE
            while not try_lock(descriptor, exclusive=True):
                if time.monotonic() > deadline:
                    raise AgisterError(
                        "an earlier request is still starting; try again",
                        field=_FIELD,
                        category="conflict",
                    )
                time.sleep(0.02)
            yield descriptor
        finally:
            os.close(descriptor)

    def earlier_run(self) -> Record | None:
        fitting = Filter(metadata={_OF_KEY: self.marks[_OF_KEY]})
        for entry in find_runs(self._store, fitting).entries:
            with suppress(DamagedRun):  # deleted since
                record = self._store.read(entry.run_id)
                if not (record.request.resume or was_refused_at_start(record)):
                    return self._if_same(record)
        return None

    def _if_same(self, record: Record) -> Record:
        if record.metadata.get(_OF_BODY) != self.marks[_OF_BODY]:
            cause = f"this idempotency key started run {record.run_id} with another body"
            refusal = StartRefused(cause, "use a new key", field=_FIELD)
            refusal.run_id = record.run_id
            raise refusal
        return record
