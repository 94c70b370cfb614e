"""The live view of a run on a terminal: a row for each step."""

import time
from contextlib import suppress
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from agister.cli.terminal.progress import progress_line, show_agent
from agister.common.durations import show_duration
from agister.common.text import one_line, printable
from agister.record import events as e
from agister.record.costs import show_cost
from agister.record.model import Call, Record

_ONLY_IN_A_ROW = (e.ToolCalled, e.Touched, e.CallStarted, e.StepEnded, e.VerificationStarted)
_MOST_ENDED_ROWS = 12
_ROOM_FOR_ACTIVITY = 20
_LIVELY_SECONDS, _ROWS_A_SECOND = 2, 16
_STEP, _AGENT, _TIME, _COST = range(1, 5)


class _Row:
    def __init__(self, call: Call) -> None:
        self.call = call
        self._started = time.monotonic()
        self._doing = call.command or "starting"
        self._tools: dict[str, str] = {}  # those still running
        self._spinner = Spinner("dots")

    def follow(self, event: e.Event) -> None:
        match event:
            case e.TurnStarted():
                self._tools, self._doing = {}, "working"
            case e.ToolCalled():
                self._doing = self._tools[event.tool_use_id] = f"{event.tool} {event.summary}"
            case e.ToolEnded():
                self._tools.pop(event.tool_use_id, None)
                self._doing = next(reversed(self._tools.values()), "working")
            case e.VerificationStarted():
                self._doing = f"verifying: {event.command}"
            case e.CapacityWait():
                self._doing = "waiting for capacity"

    def cells(self, *, brief: bool) -> list[Text]:
        call, now = self.call, time.monotonic()
        if call.status == "running":
            mark = Text(str(self._spinner.render(now)), "cyan")
            seconds, doing = float(max(round(now - self._started), 1)), self._doing
        else:
            mark = Text("✓", "green") if call.status == "completed" else Text("✗", "red")
            seconds, error = call.result.timing.seconds or 0, call.result.error
            doing = f"{call.status}: {error.message}" if error else call.status
        paid = any(turn.status != "running" for turn in call.turns)
        return [
            mark,
            Text(call.step, "bold"),
            Text(
                printable(
                    show_agent(call) if call.agent and not brief else call.agent or call.kind
                ),
                "dim",
            ),
            Text(show_duration(seconds)),
            Text(show_cost(call.result.cost) if paid else ""),
            Text(printable(one_line(doing))),
        ]


class _Screen(Live):
    """While nothing happens it is drawn seldom, and the more rows it has the more seldom."""

    rows = 0
    news_at = _drawn_at = 0.0

    def refresh(self) -> None:
        now = time.monotonic()
        is_quiet = now - self.news_at > _LIVELY_SECONDS
        if not is_quiet or now - self._drawn_at > max(self.rows / _ROWS_A_SECOND, 0.9):
            self._drawn_at = now
            super().refresh()

    def stop(self) -> None:
        self.news_at = time.monotonic()
        super().stop()


class LiveView:
    def __init__(self) -> None:
        self._rows: dict[str | None, _Row] = {}
        self._held = False
        self._console = Console(stderr=True, highlight=False)
        self._live = self._new_live()

    def _new_live(self) -> _Screen:
        return _Screen(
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

    def hold(self, held: bool) -> None:
        """Leave the screen alone while a question is on it."""
        self._held = held
        if held:
            with suppress(OSError):
                self._live.stop()
            self._rows = {s: row for s, row in self._rows.items() if row.call.status == "running"}
            self._live = self._new_live()

    def __call__(self, event: e.Event, record: Record) -> None:
        if isinstance(event, e.CallStarted):  # a new dict, as another thread draws the old one
            ended = [step for step, row in self._rows.items() if row.call.status != "running"]
            kept = {s: row for s, row in self._rows.items() if s not in ended[:-_MOST_ENDED_ROWS]}
            self._rows = kept | {event.step: _Row(record.running[-1])}
        if row := self._rows.get(event.step):
            row.follow(event)
        in_its_row = row is not None and isinstance(event, _ONLY_IN_A_ROW)
        if not in_its_row and (line := progress_line(event, record)):
            self.say(line, "yellow" if isinstance(event, e.WarningRaised) else "dim")
        self._live.news_at, self._live.rows = time.monotonic(), len(self._rows)
        if self._rows and not self._held:
            with suppress(OSError):
                self._live.start()

    def say(self, text: str, style: str = "") -> None:
        """Print above the rows."""
        with suppress(OSError):
            self._console.print(Text(printable(text), style), soft_wrap=True)

    def _table(self) -> Group:
        rows = list(self._rows.values())
        for brief in (False, True):  # a narrow terminal gives up the runtime and the model first
            cells = [row.cells(brief=brief) for row in rows]
            widths = [max(c.cell_len for c in column) for column in zip(*cells, strict=True)]
            if sum(width + 2 for width in widths[:-1]) + _ROOM_FOR_ACTIVITY <= self._console.width:
                break
        return Group(*(_line(row, widths) for row in cells))


def _line(cells: list[Text], widths: list[int]) -> Text:
    """One line whatever the width: a wrapped row would push the others about."""
    for column in (_STEP, _AGENT, _TIME, _COST):
        cells[column].align("right" if column >= _TIME else "left", widths[column])
    gap = Text("  ", no_wrap=True, overflow="ellipsis")
    return gap.join(cell for cell, width in zip(cells, widths, strict=True) if width)
