"""One act for one idempotency key. The key's digest is kept in what the act makes.

For a run that is its metadata, and for a template or a control message its id.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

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
MARKS = _KEY_MARK, _BODY_MARK = "idempotency", "idempotency_body"  # names in a run's metadata
_MAX_LENGTH, _TIMEOUT = 255, 60


def was_refused_at_start(record: Record) -> bool:
    """Tell whether the run was refused before any step. A later refusal is its outcome."""
    return record.status == "refused" and not record.steps


def key_digest(key: str) -> str:
    if not 0 < len(key.strip()) <= _MAX_LENGTH:
        message = f"the idempotency key must have 1 to {_MAX_LENGTH} characters"
        raise AgisterError(message, field=_FIELD)
    return digest(key)


def marks_of(key: str, body: msgspec.Struct, **more: object) -> dict[str, str]:
    """Return the digests of the key and the request, as a run keeps them in its metadata."""
    fields = msgspec.structs.asdict(body) | more
    fields = {name: value for name, value in fields.items() if value is not msgspec.UNSET}
    # So the digests that earlier versions stored still match.
    for added in ("worktree", "sandbox", "wait", "forecast", "provider", "model"):
        if not fields.get(added):
            fields.pop(added, None)
    for added in ("report", "depth"):
        if fields.get(added) is None:
            fields.pop(added, None)
    encoded = msgspec.json.encode(fields, order="sorted")
    return {_KEY_MARK: key_digest(key), _BODY_MARK: digest(encoded)}


def short_marks(marks: dict[str, str]) -> tuple[str, str]:
    """Return the digests of the key and the request, cut to fit in an id."""
    return hex_of(marks[_KEY_MARK])[:12], hex_of(marks[_BODY_MARK])[:12]


def key_is_taken(act: str) -> AgisterError:
    cause = f"this idempotency key {act} with another body"
    return AgisterError(cause, "use a new key", field=_FIELD, category="conflict")


@contextmanager
def locked_key(home: Path, marks: dict[str, str]) -> Iterator[int]:
    """Lock the key, and yield the descriptor, which a runner can hold if the server dies."""
    name = hex_of(marks[_KEY_MARK])[:2]  # keys share files, so that these do not pile up
    descriptor = os.open(state_folder(home, "starting") / name, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + _TIMEOUT
        while not try_lock(descriptor, exclusive=True):
            if time.monotonic() > deadline:
                cause = "an earlier request is still starting"
                raise AgisterError(cause, "try again", field=_FIELD, category="conflict")
            time.sleep(0.02)
        yield descriptor
    finally:
        os.close(descriptor)


def earlier_run(store: Store, marks: dict[str, str], *, continuing: bool = False) -> Record | None:
    """Return the run that the key started. Raise StartRefused if its body was another."""
    entries = find_runs(store, Filter(metadata={_KEY_MARK: marks[_KEY_MARK]})).entries
    for entry in reversed(entries):  # oldest first, since a run that continues it has its marks
        with suppress(DamagedRun):  # deleted since
            record = store.read(entry.run_id)
            if (record.request.resume and not continuing) or was_refused_at_start(record):
                continue
            if record.metadata.get(_BODY_MARK) == marks[_BODY_MARK]:
                return record
            cause = f"this idempotency key started run {record.run_id} with another body"
            refusal = StartRefused(cause, "use a new key", field=_FIELD)
            refusal.run_id = record.run_id
            raise refusal
    return None
