"""`run --detach`: the run gets a process of its own, and this one returns on admission."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

import msgspec

from agister.common.advice import agister_command
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_BUG
from agister.record import events
from agister.record.journal import Observer
from agister.record.model import Record


class _Word(msgspec.Struct):
    record: Record | None = None
    error: str = ""
    exit_code: int = EXIT_BUG


def detached(run: Callable[[Observer], Record], show: Observer) -> Record:
    """The record as it stood at admission, or that of the refusal. `show` sees up to then."""
    inherited = _open_descriptors()
    reading, writing = os.pipe()
    if os.fork() == 0:
        os.close(reading)
        _go_on_alone(run, show, _Caller(writing, inherited))
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        data = pipe.readline()
    word = (
        msgspec.json.decode(data, type=_Word)
        if data
        else _Word(error=f"the detached runner died; see `{agister_command('runs', 'list')}`")
    )
    if word.record is None:
        error = AgisterError(word.error)
        error.exit_code = word.exit_code
        raise error
    return word.record


def _open_descriptors() -> list[int]:
    found = []
    for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        with suppress(OSError):  # the listing's own is closed by now
            if os.get_inheritable(descriptor):
                found.append(descriptor)
    return found


class _Caller:
    """Until it is left, its Ctrl-C reaches the run, and its pipes can be read as inputs."""

    def __init__(self, writing: int, inherited: list[int]) -> None:
        self._pipe = os.fdopen(writing, "wb")
        self._inherited = inherited

    @property
    def waits(self) -> bool:
        return not self._pipe.closed

    def leave(self, word: _Word) -> None:
        if not self.waits:
            return
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in self._inherited:
            os.dup2(nowhere, descriptor)
        with suppress(OSError), self._pipe:
            self._pipe.write(msgspec.json.encode(word) + b"\n")


def _go_on_alone(run: Callable[[Observer], Record], show: Observer, caller: _Caller) -> None:
    def observe(event: events.Event, record: Record) -> None:
        # The warnings of admission, which the caller should see, come before the first step.
        if record.in_place and (record.paused or isinstance(event, events.StepStarted)):
            caller.leave(_Word(record))
        elif caller.waits:
            show(event, record)

    try:
        caller.leave(_Word(run(observe)))
    except AgisterError as error:
        caller.leave(_Word(error=str(error), exit_code=error.exit_code))
    sys.exit(0)
