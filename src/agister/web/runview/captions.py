"""Put events in words."""

from agister.common.durations import show_duration
from agister.common.text import count
from agister.record import events as e
from agister.record.fold.tree import EventSummary

_STOPS = {"until": "its condition held", "max": "it reached its limit"}


def caption(mark: EventSummary) -> str:
    what = mark.type.replace("_", " ").lower()
    detail = mark.tool or mark.status or mark.number
    return f"{mark.step + ': ' if mark.step else ''}{what}{f' ({detail})' if detail else ''}"


def note(event: e.Event) -> str | None:
    """Return a sentence on why a step took its course, if the event tells that."""
    match event:
        case e.ConditionEvaluated():
            return f"{event.field}: {event.expression} was {'true' if event.result else 'false'}"
        case e.BranchTaken():
            return "No arm was taken." if event.arm is None else "An arm was taken."
        case e.LoopStopped():
            why = _STOPS.get(event.stopped, f"a step ended {event.stopped}")
            return f"The loop stopped after pass {event.passes}, as {why}."
        case e.OutputInvalid():
            return f"The output was not valid: {event.problem}"
        case e.TurnStale():
            return f"A turn went stale: {event.stale}"
        case e.CapacityWait():
            return f"It waited {show_duration(event.seconds)} for capacity: {event.reason}"
        case e.BudgetWait():
            return "It waited for room in the budget, which running turns had reserved"
        case e.TurnQueued():
            return f"It was queued: {event.reason}"
        case e.AgentFallback():
            return f"It fell back to {event.binding.agent}: {event.reason}"
        case e.MessagesSent() if event.numbers:
            return f"It was sent {count(len(event.numbers), 'text')}."
        case e.ForkOpened():
            return "It has a fork, a checkout of its own."
        case e.WarningRaised():
            return f"Warning: {event.message}"
    return None
