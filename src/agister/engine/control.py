"""A live run's side of cancel, pause, hold, approve, reject and message."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from msgspec import UNSET, structs

from agister.common.errors import AgisterError, RunError
from agister.common.exact_text import readable
from agister.common.jsonvalues import as_text, map_strings, plain_json
from agister.common.secrets.credentials import MARK
from agister.common.secrets.json_redactor import without_named
from agister.common.text import listing, one_line, suggest
from agister.engine.limits import Limits
from agister.engine.recorder import Recorder, file_stem
from agister.engine.servers.ledger import record_exchange
from agister.record import events
from agister.record.aims import EXACT, effects_of, holds_named, names_step
from agister.record.approvals import abridged, all_approvals, edit_problem
from agister.record.mailbox import AIMED, Aim, ControlMessage, Mailbox
from agister.record.model import Approval, Message
from agister.record.request import A2aCall

UNATTENDED = "nobody is there to ask"
_DECISIONS = {"approve": "approved", "reject": "rejected"}


@dataclass(frozen=True)
class ToolAnswer:
    approved: bool
    reason: str | None = None
    edited_args: Any | None = None  # what the tool gets in place of the agent's arguments


def cancelled(why: str) -> RunError:
    return RunError("cancelled", f"{why}; its changes are still on disk")


def _withdrawal() -> RunError:
    return RunError("cancelled", "the question was withdrawn, as a step beside it failed")


def _length(arguments: Any) -> int:
    return len(as_text(arguments).replace(MARK, ""))


class Control:
    def __init__(self, recorder: Recorder, limits: Limits) -> None:
        self.nodes: set[str] | None = None
        self.inherited = 0  # how many of the messages were sent to the resumed run
        self._recorder = recorder
        self._limits = limits
        self._changed = asyncio.Event()  # set and replaced at each control message
        self._asked: dict[str, asyncio.Event] = {}  # by `Approval.key`, like `_answers`
        self._waits: dict[str, Limits] = {}
        self._withdrawn: tuple[str, ...] = ()
        self._answers: dict[str, ToolAnswer] = {}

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
        refusal = self._refusal(message)
        if message.a2a:
            self.record_a2a(message.a2a, text or None, "denied" if refusal else "completed")
        if refusal:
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
                emit(events.StepHeld(message.step or "", intercept_id=order, order=order))
            case "release":
                if text:
                    emit(events.MessageReceived(Message(text, message.step)))
                emit(events.StepsReleased(self._held_by(message), order=order))
            case "message":
                received = Message(text, message.step, message.a2a or UNSET)
                emit(events.MessageReceived(received, order=order))
            case _ if message.aim:
                self._obey_aimed(message, message.aim, text)
            case _:
                self._answer(message, text or None)
        self._changed.set()
        self._changed = asyncio.Event()

    def record_a2a(self, call: A2aCall, body: Any, status: str = "completed") -> None:
        """Put an A2A request that reached the run in its ledger."""
        exchange = (call.peer, call.method, status)
        record_exchange(self._recorder, None, "a2a", *exchange, inbound=True, request=body)

    def record_reply(self, number: int, text: str, step: str) -> None:
        """Put a member's reply to a message in the ledger, if that message came over A2A."""
        if call := self._recorder.record.messages[number - 1].a2a:
            exchange = (call.peer, "reply", "completed")
            record_exchange(self._recorder, step, "a2a", *exchange, response=text)

    def _obey_aimed(self, message: ControlMessage, aim: Aim, text: str) -> None:
        """Find the target and act on it with no wait between, so that it cannot change."""
        try:
            *first, last = effects_of(self._recorder.record, aim, message.step, text, message.id)
        except AgisterError as error:
            first, last = [], events.OrderIgnored(str(error), "target", error.category)
        for event in (*first, structs.replace(last, order=message.id)):
            self._recorder.emit(event)

    def _held_by(self, message: ControlMessage) -> list[str]:
        return holds_named(self._recorder.record, message.step)

    def _answer(self, message: ControlMessage, reason: str | None) -> None:
        (asked,) = (each for each in self._named(message) if each.key in self._asked)
        decision, edited = _DECISIONS[message.verb], message.edited_args
        self._answers[asked.key] = ToolAnswer(decision == "approved", reason, edited)
        event: events.Ordered = events.ApprovalAnswered(decision, reason, order=message.id)
        if asked.id:
            shown = abridged(self._redacted(edited))
            event = events.ToolApprovalEnded(asked.id, decision, reason, shown, order=message.id)
        self._recorder.emit(event, asked.step)
        self._asked.pop(asked.key).set()

    def _named(self, message: ControlMessage) -> list[Approval]:
        """Return the questions, open or not, that an answer may be meant for."""
        asked = all_approvals(self._recorder.record)
        exact = [each for each in asked if each.key == message.step and each.key in self._asked]
        if exact or message.exact:
            return exact
        return [each for each in asked if names_step(message.step, each.step)]

    def _answer_refusal(self, message: ControlMessage) -> str | None:
        if not self._asked:
            return "the run is not waiting for an approval"
        named = self._named(message)
        waiting = [each for each in named if each.key in self._asked]
        if message.exact and not waiting:
            return f"the approval {message.step} no longer waits, so it takes no answer"
        # Without an id, an answer that was sent twice would reach a call that nobody has seen.
        if waiting and len(named) > 1 and any(each.tool for each in named):
            keys = listing(each.key for each in waiting)
            return f"it has asked more than once, so the answer needs an id; give one of {keys}"
        if len(waiting) != 1:
            return f"the run is waiting at {listing(self._asked)}; name one of them as the step"
        if message.edited_args is not None:
            return edit_problem(waiting[0], message.verb, message.edited_args)
        return None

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
        if verb in ("message", "hold", "release", AIMED):
            return self._unknown_node(step) if step else None
        if verb not in _DECISIONS:
            return f"its runner is too old to know {verb!r}"
        return self._answer_refusal(message)

    def _unknown_node(self, step: str) -> str | None:
        for part in step.removeprefix(EXACT).split("/"):
            if self.nodes and not part.isdigit() and part not in self.nodes:
                named = self.nodes - {""}  # the group of a `fan_out` has no name
                return f"the workflow has no step {part!r}; {suggest(part, named)}"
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
        answer = self._answers.pop(step)
        return Approval(step, "", "approved" if answer.approved else "rejected", answer.reason)

    async def ask_tool(
        self, step: str, tool: str, arguments: Any, *, reason: str, can_edit: bool, limits: Limits
    ) -> ToolAnswer:
        """Ask a person whether a tool call may run. `reason` says why it needs a yes.

        The request expires if the task is cancelled or `limits` stop. That raises their reason,
        and without one the answer is no.
        """
        request = self._tool_request(step, tool, arguments, reason, can_edit)
        if self._recorder.record.request.unattended:
            self._recorder.emit(structs.replace(request, answered=True), step)
            self._recorder.emit(events.ToolApprovalEnded(request.id, "rejected", UNATTENDED), step)
            return ToolAnswer(False, UNATTENDED)
        answered = self._asked[request.id] = asyncio.Event()
        self._recorder.emit(request, step)
        recorded = self._recorder.record.tool_approvals[-1]
        try:
            await limits.wait_for(answered)
        finally:
            why = "the call ended first"
            if self._asked.pop(request.id, None) and recorded.decision is None:
                self._recorder.emit(events.ToolApprovalEnded(request.id, "expired", why), step)
        return self._answers.pop(request.id, ToolAnswer(False, why))

    def _tool_request(
        self, step: str, tool: str, arguments: Any, reason: str, can_edit: bool
    ) -> events.ToolApprovalRequested:
        key = f"{step}@{os.urandom(4).hex()}"  # a number would come again in a resume
        tool, reason = (one_line(self._redacted(readable(text)), 500) for text in (tool, reason))
        arguments = plain_json(arguments)
        whole = self._redacted(arguments)
        notes = [reason] if reason else []
        # What only looks like a secret could hide a part of a command, so say how much is hidden.
        if (hidden := _length(arguments) - _length(whole)) > 0:
            notes.append(f"{hidden:,} characters are hidden as secrets")
        if (shown := abridged(whole)) is not whole:
            name = f"{file_stem(key)}.arguments.json"
            self._recorder.save_artifact(name, as_text(whole, indent=2).encode(), step)
            notes.append(f"cut short here, and whole in the artifact {name}")
        question = f"Allow {tool}?" + (f" ({'; '.join(notes)})" if notes else "")
        return events.ToolApprovalRequested(
            question, id=key, tool=tool, arguments=shown, can_edit=can_edit
        )

    def _redacted(self, value: Any) -> Any:
        return map_strings(without_named(value), self._recorder.redactor.redact_all)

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
