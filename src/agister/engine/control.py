"""A live run's side of cancel, pause, hold, approve, reject and message."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from agister.common.errors import RunError
from agister.common.text import listing, suggest
from agister.engine.limits import Limits
from agister.engine.recorder import Recorder
from agister.record import events
from agister.record.mailbox import ControlMessage, Mailbox
from agister.record.model import Approval, Message

_DECISIONS = {"approve": "approved", "reject": "rejected"}


def cancelled(why: str) -> RunError:
    return RunError("cancelled", f"{why}; its changes are still in the worktree")


def names_step(target: str | None, step: str) -> bool:
    """A full name, a step that encloses it, or its node in any pass."""
    if target is None or f"{step}/".startswith(f"{target}/"):
        return True
    return not target.isdigit() and f"/{target}/" in f"/{step}/"


def _withdrawal() -> RunError:
    return RunError("cancelled", "the question was withdrawn, as a step beside it failed")


class Control:
    def __init__(self, recorder: Recorder, limits: Limits) -> None:
        self.nodes: set[str] | None = None
        self._recorder = recorder
        self._limits = limits
        self._news = asyncio.Event()  # set and replaced at each order
        self._asked: dict[str, asyncio.Event] = {}
        self._waits: dict[str, Limits] = {}
        self._withdrawn: tuple[str, ...] = ()
        self._answers: dict[str, Approval] = {}

    @contextmanager
    def listening(self) -> Iterator[None]:
        mailbox, loop = Mailbox(self._recorder.scratch), asyncio.get_running_loop()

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

    def obey(self, order: ControlMessage) -> None:
        text = self._recorder.redactor.redact_known(order.text or "")
        if refusal := self._refusal(order):
            self._recorder.emit(events.OrderIgnored(refusal, order=order.id))
            return
        match order.verb:
            case "cancel":
                self._recorder.emit(events.CancelRequested(order=order.id))
                self._limits.stop(cancelled("the run was cancelled"))
            case "pause":
                self._recorder.emit(events.RunPaused(order=order.id))
            case "unpause":
                self._recorder.emit(events.RunUnpaused(order=order.id))
            case "hold":
                self._recorder.emit(events.StepHeld(order.step or "", order=order.id))
            case "release":
                if text:
                    self._recorder.emit(events.MessageReceived(Message(text, order.step)))
                self._recorder.emit(events.StepsReleased(self._held_by(order), order=order.id))
            case "message":
                self._recorder.emit(
                    events.MessageReceived(Message(text, order.step), order=order.id)
                )
            case _:
                self._answer(order, text or None)
        self._news.set()
        self._news = asyncio.Event()

    def _held_by(self, order: ControlMessage) -> list[str]:
        return [name for name in self._recorder.record.held if names_step(order.step, name)]

    def _answer(self, order: ControlMessage, reason: str | None) -> None:
        (step,) = self._waiting(order)
        decision = _DECISIONS[order.verb]
        self._answers[step] = Approval(step, "", decision, reason)
        self._recorder.emit(events.ApprovalAnswered(decision, reason, order=order.id), step)
        self._asked.pop(step).set()

    def _waiting(self, order: ControlMessage) -> list[str]:
        if order.step in self._asked:
            return [order.step]
        return [step for step in self._asked if names_step(order.step, step)]

    def _refusal(self, order: ControlMessage) -> str | None:
        if order.verb in ("cancel", "pause", "unpause"):
            return None
        if order.verb == "hold" and not order.step:
            return "a hold needs a step; pause the run to hold them all"
        if order.verb == "release" and order.step and not (order.text or self._held_by(order)):
            held = listing(self._recorder.record.held)
            return f"{order.step} is not held; " + (f"release one of {held}" if held else "none is")
        if order.verb in ("message", "hold", "release"):
            return self._unknown_node(order.step) if order.step else None
        if order.verb not in _DECISIONS:
            return f"its runner is too old to know {order.verb!r}"
        if not self._asked:
            return "the run is not waiting for an approval"
        if len(self._waiting(order)) != 1:
            return f"the run is waiting at {listing(self._asked)}; name one of them as the step"
        return None

    def _unknown_node(self, step: str) -> str | None:
        for part in step.split("/"):
            if self.nodes and not part.isdigit() and part not in self.nodes:
                return f"the workflow has no step {part!r}; {suggest(part, self.nodes)}"
        return None

    def is_paused(self, step: str = "") -> bool:
        record = self._recorder.record
        return record.paused or any(names_step(target, step) for target in record.held)

    async def unpaused(self, limits: Limits, step: str = "") -> bool:
        """Wait out a pause, or a hold on that step. Returns whether there was one."""
        was_paused = self.is_paused(step)
        while self.is_paused(step):
            await limits.wait_for(self._news)
        return was_paused

    async def ask(self, step: str, question: str, limits: Limits) -> Approval:
        if step.startswith(self._withdrawn):
            raise _withdrawal()
        answered = self._asked[step] = asyncio.Event()
        self._waits[step] = limits
        try:
            self._recorder.emit(events.ApprovalRequested(question), step)
            await limits.wait_for(answered)
        finally:
            self._asked.pop(step, None)
            del self._waits[step]
        return self._answers.pop(step)

    def withdraw(self, prefix: str) -> None:
        """Ask nothing more under `prefix`, since no answer could save that group."""
        self._withdrawn += (prefix,)
        for step, limits in self._waits.items():
            if step.startswith(prefix):
                limits.stop(_withdrawal())

    def messages_for(self, step: str) -> dict[int, str]:
        """By number, from 1."""
        received = enumerate(self._recorder.record.messages, 1)
        return {
            number: message.text for number, message in received if names_step(message.step, step)
        }
