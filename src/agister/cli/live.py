"""The live view of a run on a terminal: a row for each step."""

import time
from contextlib import suppress
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from agister.cli.progress import progress_line, show_agent, show_cost
from agister.common.durations import show_duration
from agister.common.text import one_line, printable
from agister.record import events as e
from agister.record.types import Call, Record

_ONLY_IN_A_ROW = (e.ToolCalled, e.Touched, e.CallStarted, e.StepEnded, e.VerificationStarted)
_MOST_ENDED_ROWS = 12


class _Row:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.started = time.monotonic()
        self.doing = "starting"
        self.spinner = Spinner("dots", style="cyan")

    def cells(self) -> list[Text | Spinner]:
        call, running = self.call, self.call.status == "running"
        mark = Text("✓", "green") if call.status == "completed" else Text("✗", "red")
        seconds = time.monotonic() - self.started if running else call.result.timing.seconds or 0
        paid = any(turn.status != "running" for turn in call.turns)
        return [
            self.spinner if running else mark,
            Text(call.step, "bold"),
            Text(printable(show_agent(call)), "dim"),
            Text(show_duration(max(round(seconds), 1) if running else seconds)),
            Text(show_cost(call.result.cost) if paid else ""),
            Text(printable(one_line(self.doing)) if running else call.status),
        ]


class LiveView:
    def __init__(self) -> None:
        self._rows: dict[str | None, _Row] = {}
        self._console = Console(stderr=True, highlight=False)
        self._live = Live(
            console=self._console,
            get_renderable=self._table,
            refresh_per_second=4,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):  # the terminal may have closed
            self._live.stop()

    def __call__(self, event: e.Event, record: Record) -> None:
        if isinstance(event, e.CallStarted):
            self._rows = self._rows | {
                event.step: _Row(record.running[-1])
            }  # drawn by another thread
        if row := self._rows.get(event.step):
            row.doing = _activity(event) or row.doing
        with suppress(OSError):
            if not isinstance(event, _ONLY_IN_A_ROW) and (line := progress_line(event, record)):
                self._console.print(Text(printable(line), "dim"), soft_wrap=True)
            if self._rows:
                self._live.start()

    def _table(self) -> Table:
        table = Table.grid(padding=(0, 2), expand=True)
        for is_number in (False, False, False, True, True):
            table.add_column(justify="right" if is_number else "left", no_wrap=True)
        table.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
        rows = list(self._rows.values())
        hidden = [row for row in rows if row.call.status != "running"][:-_MOST_ENDED_ROWS]
        for row in rows:
            if row not in hidden:
                table.add_row(*row.cells())
        return table


def _activity(event: e.Event) -> str | None:
    match event:
        case e.TurnStarted() | e.ToolEnded():
            return "working"
        case e.ToolCalled():
            return f"{event.tool} {event.summary}"
        case e.VerificationStarted():
            return f"verifying: {event.command}"
        case e.CapacityWait():
            return "waiting for capacity"
    return None
