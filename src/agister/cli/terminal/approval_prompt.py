"""Ask for an approval on the terminal, or else print the commands that answer it."""

import asyncio
import os
import sys
import termios
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agister.cli.output import ask, is_terminal, print_note
from agister.cli.terminal.progress import how_to_answer
from agister.record import events
from agister.record.journal import Observer
from agister.record.mailbox import ControlMessage, post
from agister.record.model import Record
from agister.record.store import Store

if TYPE_CHECKING:
    from agister.cli.terminal.live import LiveView

_ANSWERS = {"y": "approve", "yes": "approve", "n": "reject", "no": "reject"}


def _is_in_foreground() -> bool:
    if not (is_terminal(sys.stdin) and is_terminal(sys.stderr)):
        return False
    try:  # reading would stop a background job
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return True  # not its controlling terminal, so no job control applies


class ApprovalPrompt:
    """An observer that passes each event on to `show`, and asks the approvals among them."""

    def __init__(self, home: Path, show: Observer, view: "LiveView | None") -> None:
        self._home = home
        self._show = show
        self._view = view
        self._run_id = ""
        self._waiting: dict[str, str] = {}  # the first is the one on the screen

    def __call__(self, event: events.Event, record: Record) -> None:
        self._run_id, step = record.run_id, event.step or ""
        ends = isinstance(event, events.ApprovalAnswered | events.StepEnded)
        ends_the_prompt = ends and step == next(iter(self._waiting), None)
        if ends_the_prompt and asyncio.get_running_loop().remove_reader(sys.stdin):
            print_note("")  # nothing was typed, so the prompt's line is still open
        self._show(event, record)
        if ends:
            self._waiting.pop(step, None)
        if ends_the_prompt:
            self._ask()
        elif isinstance(event, events.ApprovalRequested) and not event.answered:
            if not _is_in_foreground():
                self._explain(step, event.question)
                return
            self._waiting[step] = event.question
            if len(self._waiting) == 1:
                self._ask()

    def _explain(self, step: str, question: str) -> None:
        show = self._view.print_above if self._view else print_note
        show(how_to_answer(self._home, self._run_id, step, question))

    def _ask(self) -> None:
        loop = asyncio.get_running_loop()
        loop.remove_reader(sys.stdin)
        if self._view:
            self._view.pause(bool(self._waiting))
        if self._waiting:
            step, question = next(iter(self._waiting.items()))
            with suppress(termios.error):  # what was typed before the question does not answer it
                termios.tcflush(sys.stdin, termios.TCIFLUSH)
            print_note(f"\n[{step}] {question}")
            ask("Approve? Type y or n, and a reason if you like: ")
            loop.add_reader(sys.stdin, self._read, step)

    def _read(self, step: str) -> None:
        asyncio.get_running_loop().remove_reader(sys.stdin)
        try:
            line = os.read(sys.stdin.fileno(), 4096).decode(errors="replace")
        except OSError:
            line = ""
        word, _, why = line.strip().partition(" ")
        if verb := _ANSWERS.get(word.lower().rstrip(",.:")):
            message = ControlMessage(verb, step, why.strip() or None)
            post(Store(self._home).scratch(self._run_id), message)
        elif line:
            self._ask()
        else:  # an end of file is no answer
            print_note("")
            self._explain(step, self._waiting[step])
