"""The process that `start_child` starts: it reads one job, and reports on stdout."""

import asyncio
import json
import os
import select
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from agister.common.advice import remember_flags
from agister.common.errors import AgisterError, path_trouble
from agister.common.jsonvalues import plain_json
from agister.engine.launcher import InProcess
from agister.engine.replay.dry_run import Forecaster
from agister.operations.launcher import ChildReport, SentError, inheritable_descriptors
from agister.operations.tracing import send_trace
from agister.record import events
from agister.record.log.codec import encode
from agister.record.model import Record
from agister.record.request import A2aCall, FixOf, PinnedImage, Request


class _Caller:
    """The process that started this one, and waits for admission."""

    def __init__(self, *, shares_terminal: bool, returns_when_queued: bool) -> None:
        self._returns_when_queued = returns_when_queued
        self._shares_terminal = shares_terminal
        self._inherited = inheritable_descriptors()
        self._is_waiting = True

    def end_run_if_gone(self) -> None:
        """Cancel the run if the caller dies before admission, as nobody would learn its id."""
        if not self._is_waiting:
            return
        pipe = select.poll()
        pipe.register(1, select.POLLOUT)
        if any(state & (select.POLLERR | select.POLLHUP) for _, state in pipe.poll(0)):
            signal.raise_signal(signal.SIGTERM)
        else:
            asyncio.get_running_loop().call_later(0.05, self.end_run_if_gone)

    def observe(self, event: events.Event, record: Record) -> None:
        if self._shares_terminal and isinstance(event, events.RunStarted):
            self.end_run_if_gone()
        # The warnings of admission, which the caller should see, come before the first step.
        has_begun = record.in_place and (record.paused or isinstance(event, events.StepStarted))
        if has_begun or (self._returns_when_queued and isinstance(event, events.RunWaiting)):
            self.leave(ChildReport(record=record))
        elif self._is_waiting:
            _write(1, ChildReport(encode(event).decode(), record))

    def leave(self, report: ChildReport) -> None:
        """Give up the caller's terminal, pipes and locks, and send the last report."""
        if not self._is_waiting:
            return
        self._is_waiting = False
        with suppress(PermissionError):  # it may lead its session already
            os.setsid()
        pipe, nowhere = os.dup(1), os.open(os.devnull, os.O_RDWR)
        for descriptor in self._inherited:
            os.dup2(nowhere, descriptor)
        _write(pipe, report)
        os.close(pipe)


def _write(descriptor: int, report: ChildReport) -> None:
    with suppress(OSError), os.fdopen(descriptor, "wb", closefd=False) as pipe:
        pipe.write(msgspec.json.encode(plain_json(report)) + b"\n")


def _run(home: Path, job: dict[str, Any], caller: _Caller) -> ChildReport:
    remember_flags(*job["flags"])
    launcher = InProcess(home, [Path(path) for path in job["outputs"]])
    fields = job["request"]
    fields["images"] = [PinnedImage(**image) for image in fields["images"]]
    fields["fix"] = fields["fix"] and FixOf(**fields["fix"])
    fields["a2a"] = fields.get("a2a") and A2aCall(**fields["a2a"])
    request = Request(**fields)
    if request.dry_run:
        forecaster = Forecaster(job["names"])
        record = launcher.run_in_foreground(request, forecaster)
        return ChildReport(forecast=forecaster.forecast(record))
    if os.fork():  # so that the run is no descendant of the caller, and need not be reaped by it
        sys.exit()
    record = launcher.run_in_foreground(request, caller.observe)
    send_trace(record, home)
    return ChildReport(record=record)


def main(job_descriptor: str, home: str) -> None:
    with os.fdopen(int(job_descriptor)) as pipe:
        job = json.load(pipe)
    caller = _Caller(
        shares_terminal=job.get("shares_terminal", False),
        returns_when_queued=job.get("returns_when_queued", False),
    )
    try:
        if "goal" in job:
            from agister.operations.accepting import merge_accepted

            merge_accepted(Path(home), job["goal"])
            caller.leave(ChildReport())
        elif "publish" in job:
            from agister.operations.board.publishing import publish_here

            publish_here(Path(home), **job["publish"])
            caller.leave(ChildReport())
        elif "work" in job:
            from agister.operations.board.workers import work_here

            work_here(Path(home), job["work"], lambda: caller.leave(ChildReport()))
        elif "task" in job:
            from agister.operations.tasks.requests import work_on_task

            work_on_task(Path(home), job["task"], lambda: caller.leave(ChildReport()))
        else:
            caller.leave(_run(Path(home), job, caller))
    except AgisterError as error:
        caller.leave(ChildReport(error=SentError.of(error)))
    except OSError as error:
        failure = AgisterError(path_trouble(error), category="failed")
        caller.leave(ChildReport(error=SentError.of(failure)))


if __name__ == "__main__":
    main(*sys.argv[1:])
