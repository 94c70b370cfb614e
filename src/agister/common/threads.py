"""Blocking work beside an event loop."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_worker = threading.local()  # in a thread of `in_thread`, `loop` is the loop that waits for it
_THREAD_NAME = "agister-worker"
_busy: set[object] = set()  # one item for each piece of work under way


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1024, _THREAD_NAME)  # a thread starts only when none is idle


os.register_at_fork(after_in_child=_pool.cache_clear)  # a fork has none of the threads


def is_only_busy_thread() -> bool:
    """Whether no other thread can act until this one gives it work."""
    others = set(threading.enumerate()) - {threading.current_thread()}
    return not _busy and all(thread.name.startswith(_THREAD_NAME) for thread in others)


async def in_thread(work: Callable[[], T]) -> T:
    """Do blocking work in another thread. A cancel takes effect only when the work has ended."""
    loop = asyncio.get_running_loop()
    result: Future[T] = Future()
    ended = asyncio.Event()

    def run() -> None:
        _worker.loop = loop
        _fill(result, work)
        loop.call_soon_threadsafe(ended.set)

    _pool().submit(contextvars.copy_context().run, run)
    _busy.add(result)
    cancel = None
    while not ended.is_set():  # the loop must go on, since the work may call `on_loop`
        try:
            await ended.wait()
        except asyncio.CancelledError as error:
            cancel = error
    _busy.remove(result)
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


def await_on_loop(work: Coroutine[Any, Any, T]) -> T:
    """From a thread of `in_thread`, run a coroutine on the event loop and wait for it."""
    return asyncio.run_coroutine_threadsafe(work, _worker.loop).result()


def _fill(result: Future[T], work: Callable[[], T]) -> None:
    try:
        result.set_result(work())
    except BaseException as error:
        result.set_exception(error)
