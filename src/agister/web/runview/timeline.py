"""The rows of a timeline, on one time axis. A big tree is folded but for the path to one step."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from agister.operations.control import holds_on
from agister.record.approvals import all_approvals
from agister.record.fold.tree import Interval, StepNode, Tree
from agister.record.model import LIVE, Record

_MAX_UNFOLDED, _WINDOW, _MAX_SPANS = 150, 40, 60
_MIN_WIDTH = 1.2  # percent of the axis
_TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200)


class TimeBar(NamedTuple):
    x: float
    width: float
    seconds: float


class TimelineRow(NamedTuple):
    node: StepNode
    depth: int
    status: str
    bar: TimeBar
    spans: list[tuple[Interval, TimeBar]]
    is_folded: bool


class Gap(NamedTuple):
    """Rows that are left out. Choosing `step` brings the nearest of them in."""

    left_out: int
    side: str
    step: str
    depth: int


def _seconds(moment: str) -> float:
    try:
        return datetime.fromisoformat(moment).timestamp()
    except (ValueError, OverflowError):
        return 0.0


class Timeline:
    def __init__(self, tree: Tree, record: Record, now: str, chosen: StepNode | None) -> None:
        self._tree, self._record = tree, record
        self._now = record.result.timing.ended or now
        self._zero = _seconds(record.result.timing.started)
        self.seconds = max(_seconds(self._now) - self._zero, 0.001)
        self._waiting = {each.step for each in all_approvals(record) if each.decision is None}
        self._open_path = set((chosen or self._focus()).lineage())

    def ticks(self) -> list[tuple[float, float]]:
        """Return each tick's seconds, and its place on the axis in percent."""
        hours = (self.seconds // 14400 + 1) * 3600
        step = next((tick for tick in _TICKS if self.seconds / tick <= 4.5), hours)
        times = (step * n for n in range(5) if step * n < self.seconds * 0.9)
        return [(time, round(100 * time / self.seconds, 2)) for time in times]

    def rows(self, parent: StepNode | None = None, depth: int = 0) -> Iterator[TimelineRow | Gap]:
        nodes = (parent or self._tree.root).children
        middle = next((n for n, node in enumerate(nodes) if node in self._open_path), 0)
        first = max(0, min(middle - _WINDOW // 2, len(nodes) - _WINDOW))
        if first:
            yield Gap(first, "earlier", nodes[max(0, first - _WINDOW // 2)].name, depth)
        for node in nodes[first : first + _WINDOW]:
            row = self.row(node, depth)
            yield row
            if not row.is_folded:
                yield from self.rows(node, depth + 1)
        if later := nodes[first + _WINDOW :]:
            yield Gap(len(later), "later", later[: _WINDOW // 2 + 1][-1].name, depth)

    def row(self, node: StepNode, depth: int = 0) -> TimelineRow:
        status, ended = node.outcome()
        if status == "running":
            status = self._open_status(node)
        spans = [(span, self._bar(span.started, span.ended)) for span in node.spans[-_MAX_SPANS:]]
        is_big = len(self._tree.nodes) > _MAX_UNFOLDED
        is_folded = is_big and bool(node.children) and node not in self._open_path
        return TimelineRow(node, depth, status, self._bar(node.started, ended), spans, is_folded)

    def _open_status(self, node: StepNode) -> str:
        if self._record.status == "lost":
            return "lost"
        if node.name in self._waiting:
            return "waiting"
        return "held" if holds_on(self._record.held, node.name) else "running"

    def is_spending(self, node: StepNode | None = None) -> bool:
        """Whether a turn is under way in that step, or in the run."""
        return self._record.status in LIVE and (node or self._tree.root).unreported > 0

    def was_cut_off(self, node: StepNode | None = None) -> bool:
        """Whether the runner died during a turn, which so never reported its cost."""
        return self._record.status == "lost" and (node or self._tree.root).unreported > 0

    def is_open(self, step: str) -> bool:
        return step in self._tree.nodes and self._tree.nodes[step].ended is None

    def _bar(self, started: str, ended: str | None) -> TimeBar:
        seconds = max(_seconds(ended or self._now) - _seconds(started), 0)
        width = min(max(100 * seconds / self.seconds, _MIN_WIDTH), 100)
        x = 100 * (_seconds(started) - self._zero) / self.seconds
        return TimeBar(round(max(0, min(x, 100 - width)), 2), round(width, 2), seconds)

    def _focus(self) -> StepNode:
        """Return the step at which the run failed, or else the latest."""
        tree, error = self._tree, self._record.result.error
        if error and error.step in tree.nodes:
            return tree.nodes[error.step]
        return tree.root if tree.root.ended else next(reversed(tree.nodes.values()))
