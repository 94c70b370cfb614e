"""`run --dry-run`: what would be reused, what would run, and why."""

from collections import Counter

from agister.cli.output import emit, emit_json, table
from agister.cli.progress import show_saving
from agister.engine.replay.dry_run import Forecaster
from agister.record.model import Record


class Forecast(Forecaster):
    def show(self, record: Record, *, as_json: bool) -> None:
        seen = self.forecast(record)
        if as_json:
            emit_json(seen)
            return
        if record.status == "refused":
            return
        counts = Counter(entry.action for entry in seen.steps)
        lines = table((entry.action, entry.step, entry.reason or "") for entry in seen.steps)
        unsure = f", {counts['undecided']} cannot be told yet" if counts["undecided"] else ""
        lines.append(f"{counts['reuse']} would be reused, {counts['run']} would run{unsure}")
        if seen.reuse and counts["reuse"]:
            lines.append(f"reuse would save {show_saving(seen.reuse)}")
        emit("\n".join([*lines, *filter(None, [seen.rewind])]))
