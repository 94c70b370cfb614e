"""Watch the store, and serve the webhooks, for as long as the server lives."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from threading import Event, Thread

from agister.common.errors import reason
from agister.notifications.goal_news import ReadGoals
from agister.notifications.inbox import Inbox, warn
from agister.notifications.watcher import Watcher
from agister.notifications.webhook_sender import deliver_due
from agister.notifications.webhook_settings import load_hooks
from agister.record.store import Store

_POLL = 0.5
_POLL_AFTER_FAILURE = 5.0


def notifying(store: Store, goals: ReadGoals, closing: Event) -> AbstractAsyncContextManager[None]:
    """Return a context in which the watcher and the webhooks run.

    The webhooks are read at once, so that a mistake in them stops the server before it starts.
    """
    hooks, inbox = load_hooks(store.home), Inbox(store.home)
    watcher = Watcher(store, hooks, goals)
    with suppress(OSError):  # the first poll reports it
        watcher.begin()
    senders = (partial(deliver_due, inbox, hook) for hook in hooks)
    return _repeating([watcher.poll, *senders], closing)


@asynccontextmanager
async def _repeating(jobs: list[Callable[[], None]], closing: Event) -> AsyncIterator[None]:
    """Repeat each job in a thread of its own, so that a slow receiver holds up nothing."""
    for job in jobs:
        Thread(target=_repeat, args=(job, closing), daemon=True).start()
    try:
        yield
    finally:
        closing.set()


def _repeat(job: Callable[[], None], closing: Event) -> None:
    is_failing = False  # a failure that goes on is reported once
    while not closing.is_set():
        try:
            job()
            is_failing = False
        except Exception as error:
            if not is_failing:
                _report(error)
            is_failing = True
        closing.wait(_POLL_AFTER_FAILURE if is_failing else _POLL)


def _report(error: Exception) -> None:
    if isinstance(error, OSError):
        warn(f"notifications must wait ({reason(error)}); free some space, or make home writable")
    else:
        logging.getLogger("agister").error("internal error", exc_info=error)
