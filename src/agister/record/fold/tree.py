"""A run's steps as a tree, with what the record lacks: passes, tool calls and groups' times."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from msgspec import Struct, field

from agister.record.model import Cost

REQUESTS = ("APPROVAL_REQUESTED", "TOOL_APPROVAL_REQUESTED")
_FOR_THE_RUN = ("WARNING", *REQUESTS, "APPROVAL_ANSWERED", "TOOL_APPROVAL_ENDED")
_LEVELS = ("pass", "item", "task", "round")  # no steps; a round holds the tries of one number


class _AgentAndStatus(Struct, gc=False):
    agent: str | None = None
    status: str = "completed"
    messages: Any = None


class _Attempt(Struct, gc=False):
    failure: str | None = None
    stopped: str | None = None


class _Fork(Struct, gc=False):
    status: str = "running"


class _Try(Struct, gc=False):
    step: str
    verdict: str


class _Selection(Struct):
    tries: list[_Try] = []


class EventSummary(Struct, gc=False):
    """As much of an event as the tree needs, which is far quicker to read than all of it."""

    seq: int
    time: str
    type: str
    step: str | None = None
    offset: int = 0  # of its line in the log
    kind: Any = None
    number: Any = None
    numbers: Any = None
    status: Any = None
    reason: Any = None
    item: Any = None
    tool: Any = None
    tool_use_id: Any = None
    summary: Any = None
    failed: Any = None
    cost: Cost | None = None
    call: _AgentAndStatus | None = None
    binding: _AgentAndStatus | None = None
    attempt: _Attempt | None = None
    fork: _Fork | None = None
    selection: _Selection | None = None


class Interval(Struct, gc=False):
    kind: str  # turn, verification or fork
    number: int
    started: str
    ended: str | None = None
    status: str = "running"


class ToolUse(Struct, gc=False):
    name: str
    summary: str
    status: str = "running"


class StepNode(Struct, eq=False):
    name: str
    kind: str
    started: str
    parent: "StepNode | None" = None
    ended: str | None = None
    status: str = "running"
    agent: str | None = None
    item: Any = None
    miss: str | None = None
    reused: bool = False
    tolerated: bool = False
    reverted: bool = False
    fork: Interval | None = None  # the life of the fork that has its name
    verdict: str | None = None  # of a try
    children: "list[StepNode]" = field(default_factory=list)
    spans: list[Interval] = field(default_factory=list)
    tools: list[ToolUse] = field(default_factory=list)
    costs: list[Cost] = field(default_factory=list)  # of its turns, at any depth
    unreported: int = 0  # its turns, at any depth, that are under way or were cut off
    marks: list[EventSummary] = field(default_factory=list)  # its own events, except tool calls

    @property
    def cost(self) -> Cost:
        return reduce(Cost.plus, self.costs, Cost(None) if self.unreported else Cost())

    def lineage(self) -> "list[StepNode]":
        return [*self.parent.lineage(), self] if self.parent else [self]

    def inside(self) -> "Iterator[StepNode]":
        """Yield itself and all that it holds."""
        yield self
        for child in self.children:
            yield from child.inside()

    def outcome(self) -> tuple[str, str | None]:
        """Return its status and end time. A level takes them from its steps.

        What has a fork lasts as long as that, and fails with its check or its adoption.
        """
        if self.fork and self.kind != "run":
            late = (c for c in self.children if c.kind == "adopt" and c.status != "completed")
            last = next(late, self.fork)
            is_skipped = self.status == "skipped" and last.status == "completed"
            return "skipped" if is_skipped else last.status, last.ended
        if self.kind not in _LEVELS or self.parent is None:
            return self.status, self.ended
        if not self.children:
            return ("failed", self.started) if self.tolerated else self.parent.outcome()
        if self.kind == "round":
            return _best([child.outcome() for child in self.children])
        if any(child.ended is None for child in self.children):
            return "running", None
        counted = (child.status for child in self.children if not child.tolerated)
        bad = next((status for status in counted if status not in ("completed", "skipped")), None)
        return bad or "completed", max(child.ended or "" for child in self.children)


def _best(outcomes: list[tuple[str, str | None]]) -> tuple[str, str | None]:
    """Return the outcome of tries, of which one that completes is enough."""
    statuses, ends = zip(*outcomes, strict=True)
    if None in ends:
        return "running", None
    ran = [status for status in statuses if status != "skipped"] or ["skipped"]
    return "completed" if "completed" in ran else ran[0], max(ends)


class Tree:
    def __init__(self) -> None:
        self.root = StepNode("", "run", "")
        self.nodes = {"": self.root}
        self.marks: list[EventSummary] = []
        self.shared: list[EventSummary] = []  # steps' events that the run as a whole shows
        self.best_ofs: list[StepNode] = []
        self._tools: dict[tuple[str, str], ToolUse] = {}
        self._councils: list[StepNode] = []

    def add(self, mark: EventSummary) -> None:
        self.marks.append(mark)
        node = self.nodes.get(mark.step or "") or self._node(mark.step or "", "item", mark.time)
        if mark.type == "TOOL_CALLED":
            node.tools.append(ToolUse(str(mark.tool), str(mark.summary)))
            self._tools[node.name, str(mark.tool_use_id)] = node.tools[-1]
        elif mark.type == "TOOL_ENDED":
            if tool := self._tools.pop((node.name, str(mark.tool_use_id)), None):
                tool.status = "failed" if mark.failed else "completed"
        else:
            node.marks.append(mark)
            self._follow(node, mark)

    def close(self, status: str, time: str) -> None:
        for node in self.nodes.values():
            if node.ended is None:
                _end(node, status, time)
            if node.fork and node.fork.ended is None:
                node.fork.status, node.fork.ended = status, time

    def _node(self, name: str, kind: str, time: str) -> StepNode:
        if name not in self.nodes:
            group, _, own = name.rpartition("/")
            parent = self._parent_named(group, time)
            if parent.kind == "best_of" and own.isdecimal():
                kind = "round"
            elif parent.kind in ("best_of", "round", "parallel"):
                kind = "fork"  # until its step starts, which it never does if the set-up fails
            self._add_node(name, kind, time, parent)
        return self.nodes[name]

    def _parent_named(self, name: str, time: str) -> StepNode:
        """Find or make a step's parent. A council's task, such as `stance/2`, is one node."""
        if name not in self.nodes:
            for council in reversed(self._councils):  # a sub-council comes after its parent
                if name.startswith(f"{council.name}/"):
                    self._add_node(name, "task", time, council)
                    break
        return self._node(name, "item", time)

    def _add_node(self, name: str, kind: str, time: str, parent: StepNode) -> None:
        self.nodes[name] = StepNode(name, kind, time, parent)
        parent.children.append(self.nodes[name])

    def _follow(self, node: StepNode, mark: EventSummary) -> None:
        match mark.type:
            case "STEP_STARTED":
                node.kind = str(mark.kind)
                if node.kind == "council":
                    self._councils.append(node)
                elif node.kind == "best_of":
                    self.best_ofs.append(node)
            case "STEP_ENDED":
                _end(node, str(mark.status), mark.time)
                for child in node.children:
                    _end_if_unopened(child, mark.time)
            case "CALL_STARTED" | "AGENT_FALLBACK" if mark.binding:
                node.agent = mark.binding.agent
            case "TURN_STARTED":
                node.spans.append(Interval("turn", mark.number, mark.time))
                for holder in node.lineage():
                    holder.unreported += 1
            case "TURN_ENDED":
                _end_span(node, str(mark.status), mark.time)
                for holder in node.lineage():
                    holder.costs.append(mark.cost or Cost(None))
                    holder.unreported -= 1
            case "VERIFICATION_STARTED":
                node.spans.append(Interval("verification", mark.number, mark.time))
            case "VERIFICATION_ENDED" if mark.attempt:
                _end_span(node, "failed" if mark.attempt.failure else "completed", mark.time)
            case "PASS_STARTED" | "ITEM_STARTED":
                kind = "pass" if mark.type == "PASS_STARTED" else "item"
                self._node(f"{node.name}/{mark.number}", kind, mark.time).item = mark.item
            case "STEP_REUSED" if mark.call:
                node.reused, node.agent = True, mark.call.agent
                _end(node, mark.call.status, mark.time)
            case "REUSE_MISSED":
                node.miss = str(mark.reason)
            case "STEP_TOLERATED":
                node.tolerated = True
                _end_if_unopened(node, mark.time)
            case "STEP_REVERTED":
                node.reverted = True
            case "FORK_OPENED" | "FORK_ENDED" if mark.fork:
                _follow_fork(node, mark, mark.fork.status)
            case "TRY_SELECTED" if mark.selection:
                for each in mark.selection.tries:
                    tried = self._node(each.step, "fork", mark.time)
                    tried.verdict = each.verdict
                    if each.verdict == "skipped" and tried.ended is None:
                        _end(tried, "skipped", mark.time)
                    _end_if_unopened(tried, mark.time)
            case "RUN_STARTED":
                node.started = mark.time
            case "RUN_FINISHED":  # a lost run may be noticed days later
                last = self.marks[-2:][0] if mark.status == "lost" else mark
                self.close(str(mark.status), last.time)
            case kind if mark.step and (kind in _FOR_THE_RUN or kind.startswith("COUNCIL_")):
                self.shared.append(mark)


def _follow_fork(node: StepNode, mark: EventSummary, status: str) -> None:
    node.fork = node.fork or Interval("fork", 1, mark.time)
    if mark.type == "FORK_ENDED":
        node.fork.status, node.fork.ended = status, mark.time


def _end_if_unopened(node: StepNode, time: str) -> None:
    """Fail what was to have a fork and never got it. No event of its own says so."""
    if node.kind == "fork" and node.fork is None and node.ended is None:
        _end(node, "failed", time)


def _end(node: StepNode, status: str, time: str) -> None:
    node.status, node.ended = status, time
    _end_span(node, status, time)


def _end_span(node: StepNode, status: str, time: str) -> None:
    if node.spans and (span := node.spans[-1]).ended is None:
        span.status, span.ended = status, time
