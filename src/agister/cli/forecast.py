"""`run --dry-run`: what would be reused, what would run, and why."""

from collections import Counter

from msgspec import Struct

from agister.cli.output import emit, emit_json, table
from agister.cli.progress import show_saving
from agister.record import events
from agister.record.types import Record


class _Entry(Struct):
    step: str
    action: str  # reuse, run or undecided
    reason: str | None = None


class Forecast:
    def __init__(self) -> None:
        self._steps: list[_Entry] = []
        self._misses: dict[str | None, str] = {}
        self._rewind: str | None = None

    def __call__(self, event: events.Event, record: Record) -> None:
        step = event.step or ""
        match event:
            case events.StepReused():
                self._steps.append(_Entry(step, "reuse"))
            case events.ReuseMissed():
                self._misses[step] = event.reason
            case events.StepWouldRun():
                self._steps.append(
                    _Entry(
                        step, "run", self._misses.get(step, "no earlier run is given with --reuse")
                    )
                )
            case events.StepUndecided():
                self._steps.append(
                    _Entry(step, "undecided", f"it depends on what {event.needs} gives")
                )
            case events.RewindNeeded():
                self._rewind = event.reason

    def show(self, record: Record, *, as_json: bool) -> None:
        reuse = record.result.reuse
        if as_json:
            emit_json(
                {
                    "dry_run": True,
                    "reuse": reuse,
                    "steps": self._steps,
                    "rewind": self._rewind,
                    "error": record.result.error,
                }
            )
            return
        if record.status == "refused":
            return
        counts = Counter(entry.action for entry in self._steps)
        lines = table((entry.action, entry.step, entry.reason or "") for entry in self._steps)
        unsure = f", {counts['undecided']} cannot be told yet" if counts["undecided"] else ""
        lines.append(f"{counts['reuse']} would be reused, {counts['run']} would run{unsure}")
        if reuse and counts["reuse"]:
            lines.append(f"reuse would save {show_saving(reuse)}")
        emit("\n".join([*lines, *filter(None, [self._rewind])]))
