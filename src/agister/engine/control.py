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
    return RunError("cancelled", f"{why}; its changes are still on disk")


def names_step(target: str | None, step: str) -> bool:
    """Tell whether `target` is the step's full name, a step around it, or its node in any pass."""
    if target is None or f"{step}/".startswith(f"{target}/"):
        return True
    return not target.isdigit() and f"/{target}/" in f"/{step}/"


def _withdrawal() -> RunError:
    return RunError("cancelled", "the question was withdrawn, as a step beside it failed")


class Control:
    def __init__(self, recorder: Recorder, limits: Limits) -> None:
        self.nodes: set[str] | None = None
        self.inherited = 0  # how many of the messages were sent to the resumed run
        self._recorder = recorder
        self._limits = limits
        self._changed = asyncio.Event()  # set and replaced at each control message
        self._asked: dict[str, asyncio.Event] = {}
        self._waits: dict[str, Limits] = {}
        self._withdrawn: tuple[str, ...] = ()
        self._answers: dict[str, Approval] = {}

    def inherit(self, messages: list[Message]) -> None:
        """Record a resumed run's messages. Calls refer to them by number, so they come first."""
        self.inherited = len(messages)
        for message in messages:
            self._recorder.emit(events.MessageReceived(message))

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Obey the messages that arrive in the run's mailbox during this block."""
        mailbox, loop = Mailbox(self._recorder.scratch), asyncio.get_running_loop()

        def collect() -> None:
            for message in mailbox.collect():
                self.obey(message)

        loop.add_reader(mailbox.bell, collect)
        try:
            collect()
            yield
        finally:
            loop.remove_reader(mailbox.bell)
            mailbox.close()

    def obey(self, message: ControlMessage) -> None:
        text = self._recorder.redactor.redact_known(message.text or "")
        emit, order = self._recorder.emit, message.id
        if refusal := self._refusal(message):
            emit(events.OrderIgnored(refusal, order=order))
            return
        match message.verb:
            case "cancel":
                emit(events.CancelRequested(order=order))
                self._limits.stop(cancelled("the run was cancelled"))
            case "pause":
                emit(events.RunPaused(order=order))
            case "unpause":
                emit(events.RunUnpaused(order=order))
            case "hold":
                emit(events.StepHeld(message.step or "", order=order))
            case "release":
                if text:
                    emit(events.MessageReceived(Message(text, message.step)))
                emit(events.StepsReleased(self._held_by(message), order=order))
            case "message":
                emit(events.MessageReceived(Message(text, message.step), order=order))
            case _:
                self._answer(message, text or None)
        self._changed.set()
        self._changed = asyncio.Event()

    def _held_by(self, message: ControlMessage) -> list[str]:
        return [name for name in self._recorder.record.held if names_step(message.step, name)]

    def _answer(self, message: ControlMessage, reason: str | None) -> None:
        (step,) = self._waiting(message)
        decision = _DECISIONS[message.verb]
        self._answers[step] = Approval(step, "", decision, reason)
        self._recorder.emit(events.ApprovalAnswered(decision, reason, order=message.id), step)
        self._asked.pop(step).set()

    def _waiting(self, message: ControlMessage) -> list[str]:
        if message.step in self._asked:
            return [message.step]
        return [step for step in self._asked if names_step(message.step, step)]

    def _refusal(self, message: ControlMessage) -> str | None:
        """Say why a message cannot be obeyed, if so."""
        verb, step = message.verb, message.step
        if verb in ("cancel", "pause", "unpause"):
            return None
        if verb == "hold" and not step:
            return "a hold needs a step; pause the run to hold them all"
        if verb == "release" and step and not (message.text or self._held_by(message)):
            held = listing(self._recorder.record.held)
            return f"{step} is not held; " + (f"release one of {held}" if held else "none is")
        if verb in ("message", "hold", "release"):
            return self._unknown_node(step) if step else None
        if verb not in _DECISIONS:
            return f"its runner is too old to know {verb!r}"
        if not self._asked:
            return "the run is not waiting for an approval"
        if len(self._waiting(message)) != 1:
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
            await limits.wait_for(self._changed)
        return was_paused

    async def ask(self, step: str, question: str, limits: Limits) -> Approval:
        if self.is_in_failed_group(step):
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
        """Withdraw all questions under `prefix`, since no answer could save that group."""
        self._withdrawn += (prefix,)
        for step, limits in self._waits.items():
            if step.startswith(prefix):
                limits.stop(_withdrawal())

    def is_in_failed_group(self, step: str) -> bool:
        return step.startswith(self._withdrawn)

    def messages_for(self, step: str) -> dict[int, str]:
        """Return the messages that are meant for a step, by their number from 1."""
        received = enumerate(self._recorder.record.messages, 1)
        return {
            number: message.text for number, message in received if names_step(message.step, step)
        }
