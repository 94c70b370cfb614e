"""A live run's side of cancel, pause, approve, reject and message."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from agister.common.errors import RunError
from agister.common.text import listing, suggest
from agister.engine.limits import Limits
from agister.record import events
from agister.record.mailbox import Mailbox, Order
from agister.record.types import Approval, Message

if TYPE_CHECKING:
    from agister.engine.context import Run


def names_step(target: str | None, step: str) -> bool:
    """A full name, a step that encloses it, or its node in any pass."""
    if target is None or f"{step}/".startswith(f"{target}/"):
        return True
    return not target.isdigit() and f"/{target}/" in f"/{step}/"


class Control:
    def __init__(self, run: "Run") -> None:
        self.nodes: set[str] | None = None
        self._run = run
        self._going = asyncio.Event()
        self._going.set()
        self._asked: dict[str, asyncio.Event] = {}
        self._answers: dict[str, Approval] = {}

    @contextmanager
    def listening(self) -> Iterator[None]:
        mailbox, loop = Mailbox(self._run.scratch), asyncio.get_running_loop()

        def collect() -> None:
            for order in mailbox.collect():
                self.obey(order)

        loop.add_reader(mailbox.bell, collect)
        try:
            collect()
            yield
        finally:
            loop.remove_reader(mailbox.bell)
            mailbox.close()

    def obey(self, order: Order) -> None:
        run = self._run
        text = run.redactor.values(order.text or "")
        if order.verb == "cancel":
            run.emit(events.CancelRequested(order=order.id))
            run.limits.stop(
                RunError(
                    "cancelled", "the run was cancelled; its changes are still in the worktree"
                )
            )
        elif order.verb == "pause":
            self._going.clear()
            run.emit(events.RunPaused(order=order.id))
        elif order.verb == "unpause":
            self._going.set()
            run.emit(events.RunUnpaused(order=order.id))
        elif refusal := self._refusal(order):
            run.emit(events.OrderIgnored(refusal, order=order.id))
        elif order.verb == "message":
            run.emit(events.MessageReceived(Message(text, order.step), order=order.id))
        else:
            (step,) = self._waiting(order)
            decision = "approved" if order.verb == "approve" else "rejected"
            self._answers[step] = Approval(step, "", decision, text or None)
            run.emit(events.ApprovalAnswered(decision, text or None, order=order.id), step)
            self._asked.pop(step).set()

    def _waiting(self, order: Order) -> list[str]:
        return (
            [order.step]
            if order.step in self._asked
            else [s for s in self._asked if names_step(order.step, s)]
        )

    def _refusal(self, order: Order) -> str | None:
        if order.verb == "message":
            parts = (part for part in (order.step or "").split("/") if part and not part.isdigit())
            strange = next((part for part in parts if self.nodes and part not in self.nodes), None)
            return (
                strange
                and f"the workflow has no step {strange!r}; {suggest(strange, self.nodes or ())}"
            )
        if not self._asked:
            return "the run is not waiting for an approval"
        if len(self._waiting(order)) != 1:
            return f"the run is waiting at {listing(self._asked)}; name one of them with --step"
        return None

    @property
    def is_paused(self) -> bool:
        return not self._going.is_set()

    async def unpaused(self, limits: Limits) -> bool:
        """Wait out a pause. Returns whether there was one."""
        was_paused = self.is_paused
        while self.is_paused:
            await limits.wait_for(self._going)
        return was_paused

    async def ask(self, step: str, question: str, limits: Limits) -> Approval:
        answered = self._asked[step] = asyncio.Event()
        try:
            self._run.emit(events.ApprovalRequested(question), step)
            await limits.wait_for(answered)
        finally:
            self._asked.pop(step, None)
        return self._answers.pop(step)

    def messages_for(self, step: str) -> dict[int, str]:
        """By number, from 1."""
        received = enumerate(self._run.journal.record.messages, 1)
        return {
            number: message.text for number, message in received if names_step(message.step, step)
        }
