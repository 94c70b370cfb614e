"""Blocking work beside an event loop."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_worker = threading.local()  # in a thread of `in_thread`, `loop` is the loop that waits for it


async def in_thread(work: Callable[[], T]) -> T:
    """Do blocking work in a new thread. A cancel takes effect only when the work has ended.

    Unlike a pool's, the thread ends with its work: a lone thread starts children faster.
    """
    loop = asyncio.get_running_loop()
    result: Future[T] = Future()
    ended = asyncio.Event()

    def run() -> None:
        _worker.loop = loop
        _fill(result, work)
        loop.call_soon_threadsafe(ended.set)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(run,))
    thread.start()
    cancel = None
    while not ended.is_set():  # the loop must go on, since the work may call `on_loop`
        try:
            await ended.wait()
        except asyncio.CancelledError as error:
            cancel = error
    thread.join()
    if cancel:
        raise cancel
    return result.result()


def on_loop(work: Callable[[], T]) -> T:
    """Call `work` on the event loop and wait for it, if this is a thread of `in_thread`."""
    loop: asyncio.AbstractEventLoop | None = getattr(_worker, "loop", None)
    if loop is None:
        return work()
    result: Future[T] = Future()
    loop.call_soon_threadsafe(_fill, result, work)
    return result.result()


def _fill(result: Future[T], work: Callable[[], T]) -> None:
    try:
        result.set_result(work())
    except BaseException as error:
        result.set_exception(error)
