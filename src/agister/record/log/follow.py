"""Follow a run's events, from any process."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

from agister.common.locks import is_owned
from agister.record.events import Event
from agister.record.log.codec import Replay
from agister.record.model import LIVE, Record

_POLL = 0.1


def follow(folder: Path, until: float = math.inf) -> Iterator[tuple[Event, Record]]:
    """Ends when the run does, when its runner is gone, or at that monotonic time."""
    replay = Replay(folder)
    while True:
        alive = is_owned(replay.path)
        try:
            for event in replay.advance():
                yield event, replay.fold.record
        except FileNotFoundError:  # it has ended, and was deleted
            return
        if not alive or replay.fold.record.status not in LIVE or time.monotonic() > until:
            return
        time.sleep(_POLL)
