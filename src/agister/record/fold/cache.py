"""A run's record as JSON. A live run is asked for again and again, so its fold is kept."""

from functools import lru_cache
from pathlib import Path
from threading import Lock

import msgspec

from agister.common.locks import is_owned
from agister.record.log.codec import EVENTS, Replay
from agister.record.redact_json import redacted_record
from agister.record.store import read_folder


def record_json(folder: Path) -> bytes:
    """Redacted."""
    if is_owned(folder / EVENTS):
        replay, lock = _replay_of(folder)
        with lock:
            try:
                return msgspec.json.encode(redacted_record(replay.to_end().record))
            except OSError:
                pass  # read_folder says what is wrong
    return msgspec.json.encode(redacted_record(read_folder(folder)))


@lru_cache(4)
def _replay_of(folder: Path) -> "tuple[Replay, Lock]":
    return Replay(folder), Lock()
