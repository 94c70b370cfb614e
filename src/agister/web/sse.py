"""Server-Sent Events. All the streams of one run share one watcher and the batches that it read.

A stream has a place in the log and no queue, so a slow client only falls behind in the file.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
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
_MOST_BATCHES, _MOST_BYTES = 256, 4 * MIB


class _Seen(NamedTuple):
    is_alive: bool  # asked first: what a dead runner wrote is all there is
    stamp: object


class _Frames(NamedTuple):
    each: list[bytes]
    end: Position


class _Feed:
    def __init__(self, batches: EventBatches, closing: Event) -> None:
        self.streams = 0
        self.changed = asyncio.Event()  # set once, and then replaced
        self._batches, self._closing = batches, closing
        self.seen = self._look()
        self._kept: dict[Position, _Frames] = {}
        self._dry: tuple[Position, _Seen] | None = None
        self._reading: dict[Position, asyncio.Task[_Frames | None]] = {}
        self.watcher = asyncio.create_task(self._watch())

    def _look(self) -> _Seen:
        folder = self._batches.folder
        return _Seen(Store.around(folder).is_live(folder.name), LogReader(folder).stamp())

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL)
            if (seen := self._look()) != self.seen or self._closing.is_set():
                self.seen = seen
                self.changed.set()
                self.changed = asyncio.Event()

    def is_dry(self, cursor: Position) -> bool:
        """Whether no whole line follows, in the log as it was last seen."""
        return self._dry == (cursor, self.seen)

    async def frames_at(self, cursor: Position) -> _Frames | None:
        """None if the log cannot be read there."""
        if kept := self._kept.get(cursor):
            await asyncio.sleep(0)  # a stream that is far behind must let the others run
            return kept
        if cursor not in self._reading:
            self._reading[cursor] = asyncio.create_task(self._read(cursor))
        return await asyncio.shield(self._reading[cursor])

    async def _read(self, cursor: Position) -> _Frames | None:
        seen = self.seen
        try:
            frames = await asyncio.to_thread(self._framed, cursor)
        except DamagedRun:
            return None
        finally:
            del self._reading[cursor]
        if frames.each:
            self._keep(cursor, frames)
        else:
            self._dry = (cursor, seen)
        return frames

    def _framed(self, cursor: Position) -> _Frames:
        events, end = self._batches.read(cursor)
        each = [b"id: %d\ndata: %b\n\n" % (e["seq"], msgspec.json.encode(e)) for e in events]
        return _Frames(each, end)

    def _keep(self, cursor: Position, frames: _Frames) -> None:
        size = sum(kept.end.offset - start.offset for start, kept in self._kept.items())
        while size > _MOST_BYTES or len(self._kept) >= _MOST_BATCHES:
            oldest = next(iter(self._kept))
            size -= self._kept.pop(oldest).end.offset - oldest.offset
        self._kept[cursor] = frames


_feeds: dict[tuple[Path, Event], _Feed] = {}


@contextmanager
def _shared(batches: EventBatches, closing: Event) -> Iterator[_Feed]:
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
    batches: EventBatches, cursor: Position, after_seq: int, closing: Event
) -> AsyncIterator[bytes]:
    """Ends with the run, at a damaged line, or when the server closes."""
    yield b"retry: 1000\n\n"
    with _shared(batches, closing) as feed:
        while not closing.is_set():
            if not feed.is_dry(cursor):
                if (frames := await feed.frames_at(cursor)) is None:
                    return
                if wanted := frames.each[max(0, after_seq - cursor.seq) :]:
                    yield b"".join(wanted)
                cursor = frames.end
            elif not feed.seen.is_alive:
                return
            elif not await _is_set_soon(feed.changed):
                yield b": waiting\n\n"


async def _is_set_soon(event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(HEARTBEAT):
            await event.wait()
    return event.is_set()
