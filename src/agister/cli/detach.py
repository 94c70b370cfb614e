"""`run --detach`: the run gets a process of its own, and this one returns on admission."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

import msgspec

from agister.common.errors import EXIT_BUG, AgisterError
from agister.record import events
from agister.record.journal import Observer
from agister.record.types import Record


class _Word(msgspec.Struct):
    record: Record | None = None
    error: str = ""
    exit_code: int = EXIT_BUG


def detached(run: Callable[[Observer], Record]) -> Record:
    """The record as it stood at admission, or that of the refusal."""
    reading, writing = os.pipe()
    if os.fork() == 0:
        os.close(reading)
        _go_on_alone(run, writing)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        data = pipe.readline()
    word = (
        msgspec.json.decode(data, type=_Word)
        if data
        else _Word(error="the detached runner died; see `agister runs list`")
    )
    if word.record is None:
        error = AgisterError(word.error)
        error.exit_code = word.exit_code
        raise error
    return word.record


def _go_on_alone(run: Callable[[Observer], Record], writing: int) -> None:
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    pipe = os.fdopen(writing, "wb")

    def say(word: _Word) -> None:
        if not pipe.closed:
            with suppress(OSError), pipe:
                pipe.write(msgspec.json.encode(word) + b"\n")

    def observe(event: events.Event, record: Record) -> None:
        if isinstance(event, events.RunAdmitted):
            say(_Word(record))

    try:
        say(_Word(run(observe)))
    except AgisterError as error:
        say(_Word(error=str(error), exit_code=error.exit_code))
    sys.exit(0)
