"""Ask for an approval on the terminal, or else print the commands that answer it."""

import asyncio
import os
import sys
import termios
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agister.cli.output import ask, is_terminal, print_note
from agister.cli.terminal.progress import how_to_answer, show_question
from agister.common.errors import AgisterError
from agister.record import events
from agister.record.approvals import approval_of, edit_problem, parse_edit
from agister.record.journal import Observer
from agister.record.mailbox import ControlMessage, post
from agister.record.model import Approval, Record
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


def _ends(event: events.Event, approval: Approval) -> bool:
    if isinstance(event, events.ToolApprovalEnded):
        return event.id == approval.id
    is_an_end = isinstance(event, events.ApprovalAnswered | events.StepEnded)
    return is_an_end and event.step == approval.step


def _edit(approval: Approval, typed: str) -> ControlMessage | None:
    """Return the answer that approves with these arguments, or else say why there is none."""
    try:
        edited = parse_edit(typed)
    except AgisterError as error:
        print_note(str(error))
        return None
    if problem := edit_problem(approval, "approve", edited):
        print_note(problem)
        return None
    return ControlMessage("approve", approval.key, exact=True, edited_args=edited)


class ApprovalPrompt:
    """An observer that passes each event on to `show`, and asks the approvals among them."""

    def __init__(self, home: Path, show: Observer, view: "LiveView | None") -> None:
        self._home = home
        self._show = show
        self._view = view
        self._run_id = ""
        self._waiting: dict[str, Approval] = {}  # by key; the first is the one on the screen

    def __call__(self, event: events.Event, record: Record) -> None:
        self._run_id = record.run_id
        ended = [key for key, approval in self._waiting.items() if _ends(event, approval)]
        ends_the_prompt = next(iter(self._waiting), None) in ended
        if ends_the_prompt and asyncio.get_running_loop().remove_reader(sys.stdin):
            print_note("")  # nothing was typed, so the prompt's line is still open
        self._show(event, record)
        for key in ended:
            del self._waiting[key]
        if ends_the_prompt:
            self._ask()
        elif isinstance(event, events.ApprovalRequested) and not event.answered:
            approval = approval_of(event)
            if not _is_in_foreground():
                self._explain(approval)
                return
            self._waiting[approval.key] = approval
            if len(self._waiting) == 1:
                self._ask()

    def _explain(self, approval: Approval) -> None:
        show = self._view.print_above if self._view else print_note
        show(how_to_answer(self._home, self._run_id, approval))

    def _ask(self) -> None:
        loop = asyncio.get_running_loop()
        loop.remove_reader(sys.stdin)
        if self._view:
            self._view.pause(bool(self._waiting))
        if self._waiting:
            approval = next(iter(self._waiting.values()))
            with suppress(termios.error):  # what was typed before the question does not answer it
                termios.tcflush(sys.stdin, termios.TCIFLUSH)
            print_note(f"\n[{approval.step}] {show_question(approval)}")
            edit = ", or e and other arguments as JSON" if approval.can_edit else ""
            ask(f"Approve? Type y or n, and a reason if you like{edit}: ")
            loop.add_reader(sys.stdin, self._read, approval)

    def _read(self, approval: Approval) -> None:
        asyncio.get_running_loop().remove_reader(sys.stdin)
        try:
            line = os.read(sys.stdin.fileno(), 4096).decode(errors="replace")
        except OSError:
            line = ""
        word, _, why = line.strip().partition(" ")
        word = word.lower().rstrip(",.:")
        message: ControlMessage | None
        if word in _ANSWERS:
            message = ControlMessage(_ANSWERS[word], approval.key, why.strip() or None, exact=True)
        else:
            message = _edit(approval, why) if approval.tool and word in ("e", "edit") else None
        if message:
            post(Store(self._home).scratch(self._run_id), message)
        elif line:
            self._ask()
        else:  # an end of file is no answer
            print_note("")
            self._explain(approval)
