"""One runner for each bundle."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agister.common.errors import AgisterError
from agister.common.locks import is_owned, opened_lock, try_lock
from agister.experiments.bundle import Bundle

_LOCK = "runner.lock"
_TRIES, _PAUSE = 10, 0.03  # whoever asks whether it runs has the lock for an instant


def is_running(bundle: Bundle) -> bool:
    return is_owned(bundle.folder / _LOCK)


@asynccontextmanager
async def sole_runner(bundle: Bundle, name: str) -> AsyncIterator[None]:
    with opened_lock(bundle.folder / _LOCK) as descriptor:
        for _ in range(_TRIES):
            if try_lock(descriptor, exclusive=True):
                yield
                return
            await asyncio.sleep(_PAUSE)
    cause = f"experiment {name} is running already"
    raise AgisterError(cause, "wait for that to end", "stop it", category="conflict")
