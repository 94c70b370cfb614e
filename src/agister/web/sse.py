"""Server-Sent Events. All the streams of one run share one watcher and the batches that it read.

A stream has a place in the log and no queue, so a slow client only falls behind in the file.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import NamedTuple

import msgspec

from agister.common.files import MIB
from agister.record.log.codec import DamagedRun
from agister.record.log.pages import EventBatches
from agister.record.log.reader import LogReader, Position
from agister.record.store import Store

HEARTBEAT = 15.0
_POLL = 0.05
_TOKEN_POLL = 1.0  # how long a quiet stream may stay open once its token has ended
_MAX_BATCHES, _MAX_BYTES = 256, 4 * MIB


class _LogState(NamedTuple):
    is_alive: bool  # asked first: what a dead runner wrote is all there is
    stamp: object


class _Frames(NamedTuple):
    frames: list[bytes]
    end: Position


class _Feed:
    def __init__(self, batches: EventBatches, closing: Event) -> None:
        self.streams = 0
        self.changed = asyncio.Event()  # set once, and then replaced
        self._batches, self._closing = batches, closing
        self.state = self._log_state()
        self._cache: dict[Position, _Frames] = {}
        self._end_of_log: tuple[Position, _LogState] | None = None
        self._reading: dict[Position, asyncio.Task[_Frames | None]] = {}
        self.watcher = asyncio.create_task(self._watch())

    def _log_state(self) -> _LogState:
        folder = self._batches.folder
        return _LogState(Store.around(folder).is_live(folder.name), LogReader(folder).stamp())

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL)
            if (state := self._log_state()) != self.state or self._closing.is_set():
                self.state = state
                self.changed.set()
                self.changed = asyncio.Event()

    def is_at_end(self, cursor: Position) -> bool:
        """Tell whether the log, as last seen, has no whole line after the cursor."""
        return self._end_of_log == (cursor, self.state)

    async def frames_at(self, cursor: Position) -> _Frames | None:
        """Return the frames that follow the cursor, or None if the log is damaged there."""
        if cached := self._cache.get(cursor):
            await asyncio.sleep(0)  # a stream that is far behind must let the others run
            return cached
        if cursor not in self._reading:
            self._reading[cursor] = asyncio.create_task(self._read(cursor))
        return await asyncio.shield(self._reading[cursor])

    async def _read(self, cursor: Position) -> _Frames | None:
        state = self.state
        try:
            batch = await asyncio.to_thread(self._framed, cursor)
        except DamagedRun:
            return None
        finally:
            del self._reading[cursor]
        if batch.frames:
            self._add_to_cache(cursor, batch)
        else:
            self._end_of_log = (cursor, state)
        return batch

    def _framed(self, cursor: Position) -> _Frames:
        events, end = self._batches.read(cursor)
        frames = [b"id: %d\ndata: %b\n\n" % (e["seq"], msgspec.json.encode(e)) for e in events]
        return _Frames(frames, end)

    def _add_to_cache(self, cursor: Position, batch: _Frames) -> None:
        size = sum(cached.end.offset - start.offset for start, cached in self._cache.items())
        while size > _MAX_BYTES or len(self._cache) >= _MAX_BATCHES:
            oldest = next(iter(self._cache))
            size -= self._cache.pop(oldest).end.offset - oldest.offset
        self._cache[cursor] = batch


_feeds: dict[tuple[Path, Event], _Feed] = {}


@contextmanager
def _shared_feed(batches: EventBatches, closing: Event) -> Iterator[_Feed]:
    key = (batches.folder, closing)
    feed = _feeds[key] = _feeds.get(key) or _Feed(batches, closing)
    feed.streams += 1
    try:
        yield feed
    finally:
        feed.streams -= 1
        if not feed.streams:
            _feeds.pop(key).watcher.cancel()


async def stream(
    batches: EventBatches,
    cursor: Position,
    after_seq: int,
    closing: Event,
    is_allowed: Callable[[], bool] = lambda: True,
) -> AsyncIterator[bytes]:
    """Yield frames until the run ends, a line is damaged, the token ends or the server closes."""
    yield b"retry: 1000\n\n"
    quiet = 0.0
    with _shared_feed(batches, closing) as feed:
        while not closing.is_set() and is_allowed():
            if not feed.is_at_end(cursor):
                if (batch := await feed.frames_at(cursor)) is None or not is_allowed():
                    return
                if wanted := batch.frames[max(0, after_seq - cursor.seq) :]:
                    yield b"".join(wanted)
                cursor, quiet = batch.end, 0.0
            elif not feed.state.is_alive:
                return
            else:
                try:
                    async with asyncio.timeout(min(HEARTBEAT, _TOKEN_POLL)):
                        await feed.changed.wait()
                except TimeoutError:
                    if (quiet := quiet + _TOKEN_POLL) >= HEARTBEAT:
                        quiet = 0.0
                        yield b": waiting\n\n"
