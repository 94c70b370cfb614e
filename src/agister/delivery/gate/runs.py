"""Make the gate's runs through a launcher, and cancel the live one at a stop signal."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from agister.delivery.gate.model import StopError
from agister.delivery.stop_signals import StopSignals
from agister.engine.launcher import Launcher
from agister.record.journal import Observer
from agister.record.mailbox import ControlMessage
from agister.record.model import LIVE, Record
from agister.record.request import Request


class GateRuns(NamedTuple):
    launcher_for: Callable[[Collection[Path]], Launcher]  # given the files that are no work
    signals: StopSignals
    watch: Callable[[Request], AbstractContextManager[Observer]]
    report: Callable[[Record], None]
    warn: Callable[[str], None]

    def execute(self, request: Request, own_files: Collection[Path]) -> Record:
        if self.signals.reason:
            raise StopError("the step was interrupted between two runs")
        with self.watch(request) as observer:
            record = asyncio.run(self._run(self.launcher_for(own_files), request, observer))
        self.report(record)
        return record

    async def _run(self, launcher: Launcher, request: Request, observer: Observer) -> Record:
        run = await launcher.start(request, observer)
        while not self.signals.reason and (await run.wait(0.05)).status in LIVE:
            pass
        if self.signals.reason:
            run.send(ControlMessage("cancel", text=self.signals.reason))
        return await run.wait()
