"""Say how an experiment is going, a line at a time, and keep its summary."""

from collections.abc import Callable

from agister.common.durations import show_duration
from agister.common.text import count, one_line
from agister.experiments.model import Receipt, Slot
from agister.experiments.running.model import Summary
from agister.record import events
from agister.record.costs import show_cost
from agister.record.model import Cost, Record

Observer = Callable[[str], None]


def name_of(slot: Slot) -> str:
    return f"{slot.task.name} by {slot.variant.name}, repeat {slot.repeat}"


class Progress:
    def __init__(self, observer: Observer | None, summary: Summary) -> None:
        self.summary = summary
        self.say: Observer = observer or (lambda _: None)
        self.postponed: set[str] = set()  # the keys of slots with a fault, and no receipt for it
        self._unheld: set[str] = set()
        self._total = 0

    def begin(self, total: int, pending: int) -> None:
        self._total, self.summary.earlier, self.summary.unfinished = total, total - pending, pending
        done = f", {total - pending} of them finished earlier" if pending < total else ""
        self.say(count(total, "attempt") + done)

    def warn(self, message: str) -> None:
        if message not in self.summary.warnings:  # every attempt would repeat it
            self.summary.warnings.append(message)
            self.say(f"warning: {message}")

    def warn_of_no_cost(self, slot: Slot, who: str) -> None:
        if (name := slot.variant.name) not in self._unheld:
            self._unheld.add(name)
            self.warn(f"--max-cost cannot hold variant {name}, since {who} reports no cost")

    def note(self, slot: Slot, text: str) -> None:
        self.say(f"{' ' * len(self._position())} {name_of(slot)}: {text}")

    def see(self, slot: Slot, event: events.Event, record: Record) -> None:
        match event:
            case events.RunStarted():
                verb = "going on in run" if record.request.resume else "run"
                self.note(slot, f"{verb} {record.run_id}")
            case events.TurnQueued():
                self.note(slot, f"queued: {event.reason}")
            case events.CapacityWait():
                self.note(slot, "waiting for the provider to have capacity")
            case events.ToolApprovalRequested():
                self.warn(f"variant {slot.variant.name} was denied a tool that needs an approval")
            case events.WarningRaised() if event.step is None and not record.request.resume:
                self.warn(one_line(event.message, 500))

    def spent(self, cost: Cost) -> None:
        self.summary.spent = self.summary.spent.plus(cost)

    def postpone(self, slot: Slot, reason: str) -> None:
        self.postponed.add(slot.key)
        self.warn(f"{name_of(slot)} keeps its work, and is unfinished: {one_line(reason)}")

    def ended(self, slot: Slot, receipt: Receipt) -> None:
        summary, grade = self.summary, receipt.grade
        summary.finished += 1
        summary.shared_calls += receipt.shared_calls
        facts = [show_cost(receipt.cost)]
        if receipt.seconds is not None:
            facts.append(show_duration(receipt.seconds))
        if receipt.shared_calls:
            facts.append(f"{count(receipt.shared_calls, 'call')} shared")
        why = f": {one_line(grade.reason)}" if grade.reason else ""
        self.say(f"{self._position()} {name_of(slot)}: {grade.outcome} ({', '.join(facts)}){why}")

    def _position(self) -> str:
        done = self.summary.earlier + self.summary.finished
        return f"[{done:>{len(str(self._total))}}/{self._total}]"
