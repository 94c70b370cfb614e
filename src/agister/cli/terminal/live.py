"""The live view of a run on a terminal: a row for each step."""

import time
from contextlib import suppress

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

_SHOWN_IN_ROWS = (e.ToolCalled, e.Touched, e.CallStarted, e.StepEnded, e.VerificationStarted)
_OF_FORKS = (e.ForkOpened, e.ForkEnded)
_MAX_ENDED_ROWS = 12
_ROOM_FOR_ACTIVITY = 20
_IDLE_AFTER_SECONDS, _ROWS_A_SECOND = 2, 16
_STEP, _AGENT, _TIME, _COST = range(1, 5)


class _Row:
    def __init__(self, call: Call) -> None:
        self.call = call
        self._started = time.monotonic()
        self._activity = call.command or ("adopting" if call.kind == "adopt" else "starting")
        self._tools: dict[str, str] = {}  # those still running
        self._spinner = Spinner("dots")

    def follow(self, event: e.Event) -> None:
        match event:
            case e.TurnStarted():
                self._tools, self._activity = {}, "working"
            case e.ToolCalled():
                self._activity = self._tools[event.tool_use_id] = f"{event.tool} {event.summary}"
            case e.ToolEnded():
                self._tools.pop(event.tool_use_id, None)
                self._activity = next(reversed(self._tools.values()), "working")
            case e.VerificationStarted():
                self._activity = f"verifying: {event.command}"
            case e.ToolApprovalRequested():
                self._activity = f"waiting for approval of {event.tool}"
            case e.ToolApprovalEnded():
                self._activity = next(reversed(self._tools.values()), "working")
            case e.CapacityWait():
                self._activity = "waiting for capacity"
            case e.BudgetWait():
                self._activity = "waiting for room in the budget"
            case e.TurnQueued():
                self._activity = f"queued: {event.reason}"

    def cells(self, *, brief: bool) -> list[Text]:
        call, now = self.call, time.monotonic()
        if call.status == "running":
            mark = Text(str(self._spinner.render(now)), "cyan")
            seconds, activity = float(max(round(now - self._started), 1)), self._activity
        else:
            mark = Text("✓", "green") if call.status == "completed" else Text("✗", "red")
            seconds, error = call.result.timing.seconds or 0, call.result.error
            activity = f"{call.status}: {error.message}" if error else call.status
        agent = show_agent(call) if call.agent and not brief else call.agent or call.kind
        paid = any(turn.status != "running" for turn in call.turns)
        return [
            mark,
            Text(call.step, "bold"),
            Text(printable(agent), "dim"),
            Text(show_duration(seconds)),
            Text(show_cost(call.result.cost) if paid else ""),
            Text(printable(one_line(activity))),
        ]


class _Screen(Live):
    """A display that saves CPU while no event arrives: the more rows, the fewer redraws."""

    rows = 0
    last_event_at = _drawn_at = 0.0

    def refresh(self) -> None:
        now = time.monotonic()
        is_quiet = now - self.last_event_at > _IDLE_AFTER_SECONDS
        if not is_quiet or now - self._drawn_at > max(self.rows / _ROWS_A_SECOND, 0.9):
            self._drawn_at = now
            super().refresh()

    def stop(self) -> None:
        self.last_event_at = time.monotonic()
        super().stop()


class LiveView:
    def __init__(self) -> None:
        self._rows: dict[str | None, _Row] = {}
        self._paused = False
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

    def close(self) -> None:
        with suppress(OSError):  # the terminal may have closed
            self._live.stop()

    def pause(self, paused: bool) -> None:
        """Stop drawing while a question is on the screen, or go on again."""
        self._paused = paused
        if paused:
            self.close()
            self._rows = {s: row for s, row in self._rows.items() if row.call.status == "running"}
            self._live = self._new_live()

    def __call__(self, event: e.Event, record: Record) -> None:
        if isinstance(event, e.CallStarted):  # a new dict, as another thread draws the old one
            ended = [step for step, row in self._rows.items() if row.call.status != "running"]
            recent = {s: row for s, row in self._rows.items() if s not in ended[:-_MAX_ENDED_ROWS]}
            self._rows = recent | {event.step: _Row(record.running[-1])}
        if row := self._rows.get(event.step):
            row.follow(event)
        in_its_row = row is not None and isinstance(event, _SHOWN_IN_ROWS)
        # Each of many forks would push the rows down with lines that say little.
        is_routine = isinstance(event, _OF_FORKS) and event.step and not event.fork.error
        if not (in_its_row or is_routine) and (line := progress_line(event, record)):
            self.print_above(line, "yellow" if isinstance(event, e.WarningRaised) else "dim")
        self._live.last_event_at, self._live.rows = time.monotonic(), len(self._rows)
        if self._rows and not self._paused:
            with suppress(OSError):
                self._live.start()

    def print_above(self, text: str, style: str = "") -> None:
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
    """Join a row's cells into one line that is cut short, as wrapping would move the others."""
    for column in (_STEP, _AGENT, _TIME, _COST):
        cells[column].align("right" if column >= _TIME else "left", widths[column])
    gap = Text("  ", no_wrap=True, overflow="ellipsis")
    return gap.join(cell for cell, width in zip(cells, widths, strict=True) if width)
