"""The cards. Every text in them is redacted, and may be cut."""

from msgspec import Struct, field

from agister.record.model import Cost, Timing


class Suggestion(Struct):
    why: str  # Agister's own words, never the run's
    command: str


class Omission(Struct):
    what: str
    count: int | None  # null for a text that was cut
    command: str | None  # shows the whole


class Problem(Struct):
    error_class: str = field(name="class")
    step: str | None
    message: str


class RunBrief(Struct, kw_only=True):
    run_id: str
    workflow: str | None
    label: str | None
    status: str
    timing: Timing | None
    cost: Cost | None
    path: str | None
    tags: list[str]
    metadata: dict[str, str]
    error: Problem | None
    redacted: bool  # it is a redacted copy
    problem: str | None  # why it cannot be read


class StepBrief(Struct):
    step: str
    status: str
    agent: str | None
    reused_from: str | None
    output: str | None


class Failure(Struct):
    step: str
    error_class: str = field(name="class")
    message: str
    tolerated: bool
    log: str | None
    log_tail: str | None


class Question(Struct, omit_defaults=True):
    step: str
    question: str  # for a tool call, with its arguments
    id: str | None = None  # of a tool call's request


class EventBrief(Struct):
    seq: int
    time: str
    type: str
    step: str | None


class LatestEvents(Struct):
    total: int
    omitted: int
    latest: list[EventBrief]


class NextCard(Struct, kw_only=True, omit_defaults=True):
    run: RunBrief
    waiting: list[Question] = []
    advice: str
    next: list[Suggestion]
    omitted: list[Omission]


class HandoffCard(Struct, kw_only=True):
    run: RunBrief
    params: dict[str, str]
    command: str | None  # of `agister exec`, as far as it is kept
    head: str | None
    links: dict[str, str]
    done: list[StepBrief]
    running: list[StepBrief]
    failed: list[Failure]
    files_changed: list[str]
    waiting: list[Question]
    warnings: list[str]
    output: str | None
    events: LatestEvents
    advice: str
    next: list[Suggestion]
    omitted: list[Omission]


class ContextCard(Struct, kw_only=True):
    runs: list[RunBrief]
    statuses: dict[str, int]  # of the runs on the card
    has_more: bool
    next: list[Suggestion]
    omitted: list[Omission]


Card = HandoffCard | NextCard | ContextCard
