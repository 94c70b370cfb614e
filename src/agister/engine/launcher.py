"""How a caller starts a run and keeps hold of it, wherever the run executes."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from agister.common.processes.signals import stop_signals
from agister.engine.runner import Runner
from agister.record.events import Event
from agister.record.journal import Observer
from agister.record.mailbox import ControlMessage, post
from agister.record.model import Record
from agister.record.request import Request
from agister.record.store import Store


class RunHandle(Protocol):
    @property
    def run_id(self) -> str: ...

    def send(self, message: ControlMessage) -> None:
        """Send a control message without waiting for its effect. An ended run ignores it."""

    async def wait(self, timeout: float | None = None) -> Record:
        """Return the record when the run ends, or as it stands after `timeout` seconds."""


class Launcher(Protocol):
    async def start(self, request: Request, observer: Observer | None = None) -> RunHandle:
        """Return once the run is recorded. Raise AgisterError if the request leaves no run."""


class InProcess(NamedTuple):
    """Runs on the caller's event loop. Cancelling `start` or `wait` ends the run."""

    home: Path
    outputs: Collection[Path] = ()  # files that the caller is writing, such as its stdout

    async def start(self, request: Request, observer: Observer | None = None) -> RunHandle:
        run = _LocalRun(self, request, observer)
        await run.wait_until_recorded()
        return run

    def run_in_foreground(self, request: Request, observer: Observer | None = None) -> Record:
        """Run to the end, as the whole work of this process."""
        return run_until_signalled(Runner(request, self.home, observer, self.outputs))


class _LocalRun:
    _record: Record

    def __init__(self, launcher: InProcess, request: Request, observer: Observer | None) -> None:
        self._store = Store(launcher.home)
        self._observer = observer
        self._recorded = asyncio.get_running_loop().create_future()
        self._runner = Runner(request, launcher.home, self._observe, launcher.outputs)
        self._task = asyncio.ensure_future(self._runner.run())

    @property
    def run_id(self) -> str:
        return self._record.run_id

    def send(self, message: ControlMessage) -> None:
        if message.verb == "cancel":
            self._runner.cancel(message.text or "the run was cancelled")
        else:
            with suppress(OSError):
                post(self._store.scratch(self.run_id), message)

    async def wait(self, timeout: float | None = None) -> Record:
        await self._wait_for_first([self._task], timeout)
        return self._task.result() if self._task.done() else self._record

    async def wait_until_recorded(self) -> None:
        await self._wait_for_first([self._task, self._recorded])
        if self._task.done():
            self._task.result()

    async def _wait_for_first(
        self, futures: list[asyncio.Future[Record]], timeout: float | None = None
    ) -> None:
        try:
            await asyncio.wait(futures, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            self._task.cancel()
            await self._task  # the runner ends its agents and records the end first
            raise

    def _observe(self, event: Event, record: Record) -> None:
        self._record = record
        if not self._recorded.done():
            self._recorded.set_result(record)
        if self._observer:
            self._observer(event, record)


def run_until_signalled(runner: Runner) -> Record:
    """Run on a new event loop. SIGINT, SIGTERM and SIGHUP cancel the run."""

    async def run() -> Record:
        for number, why in stop_signals().items():
            asyncio.get_running_loop().add_signal_handler(number, runner.cancel, why)
        return await runner.run()

    return asyncio.run(run())
