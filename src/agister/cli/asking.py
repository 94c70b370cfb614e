"""An approval asks in place on a terminal, and elsewhere says how to answer it."""

import asyncio
import os
import sys
from collections.abc import Callable
from pathlib import Path

from agister.cli.output import is_terminal, tell
from agister.cli.progress import how_to_answer
from agister.record import events
from agister.record.mailbox import Order, post
from agister.record.store import Store
from agister.record.types import Record

_ANSWERS = {"y": "approve", "yes": "approve", "n": "reject", "no": "reject"}


def _has_the_terminal() -> bool:
    if not (is_terminal(sys.stdin) and is_terminal(sys.stderr)):
        return False
    try:
        return (
            os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
        )  # reading would stop a background job
    except OSError:
        return True  # not its controlling terminal, so no job control applies


class Asker:
    def __init__(self, home: Path, hold_view: Callable[[bool], None]) -> None:
        self._home = home
        self._hold_view = hold_view
        self._run_id = ""
        self._waiting: dict[str, str] = {}  # the first is the one on the screen

    def __call__(self, event: events.Event, record: Record) -> None:
        self._run_id, step = record.run_id, event.step or ""
        if isinstance(event, events.ApprovalRequested) and not event.answered:
            if not _has_the_terminal():
                self._explain(step, event.question)
                return
            self._waiting[step] = event.question
            if len(self._waiting) == 1:
                self._ask()
        elif (
            isinstance(event, events.ApprovalAnswered | events.StepEnded) and step in self._waiting
        ):
            was_on_screen = step == next(iter(self._waiting))
            del self._waiting[step]
            if was_on_screen:
                self._ask()

    def _explain(self, step: str, question: str) -> None:
        tell(how_to_answer(self._home, self._run_id, step, question))

    def _ask(self) -> None:
        loop = asyncio.get_running_loop()
        loop.remove_reader(sys.stdin)
        self._hold_view(bool(self._waiting))
        if self._waiting:
            step, question = next(iter(self._waiting.items()))
            tell(f"\n[{step}] {question}")
            print(
                "Approve? Type y or n, and a reason if you like: ",
                end="",
                file=sys.stderr,
                flush=True,
            )
            loop.add_reader(sys.stdin, self._read, step)

    def _read(self, step: str) -> None:
        asyncio.get_running_loop().remove_reader(sys.stdin)
        try:
            line = os.read(sys.stdin.fileno(), 4096).decode(errors="replace")
        except OSError:
            line = ""
        word, _, why = line.strip().partition(" ")
        if verb := _ANSWERS.get(word.lower().rstrip(",.:")):
            post(Store(self._home).scratch(self._run_id), Order(verb, step, why.strip() or None))
        elif line:
            self._ask()
        else:  # an end of file is no answer
            self._explain(step, self._waiting[step])
