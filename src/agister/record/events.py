"""Everything that can happen in a run. An event's `type` is its class name in upper snake case."""

import re
from typing import Any

from msgspec import Struct

from agister.record.types import (
    SCHEMA,
    Artifact,
    Attempt,
    Binding,
    Cost,
    Definition,
    Error,
    InPlace,
    Input,
    Layer,
    Link,
    Request,
)


def _upper_snake(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).upper()


class Event(Struct, kw_only=True, tag=_upper_snake):
    seq: int = 0
    time: str = ""
    step: str | None = None
    prev: str | None = None


class RunStarted(Event):
    run_id: str
    request: Request
    agister_version: str
    schema: str = SCHEMA


class RunPlanned(Event):
    layers: list[Layer]
    definitions: list[Definition]


class RunWaiting(Event):
    reason: str


class WorktreeRunReaped(Event):
    run_id: str


class RunAdmitted(Event):
    in_place: InPlace
    links: dict[str, Link]


class InputsResolved(Event):
    """The workflow's own values, or with a `step` the inputs of that call."""

    inputs: list[Input]


class CallStarted(Event):
    process: str
    binding: Binding
    definitions: list[Definition]
    head: str | None
    pinned: bool
    content: str | None


class TurnStarted(Event):
    number: int
    kind: str
    message: Artifact | None
    argv: list[str]
    resumed: bool


class SessionStarted(Event):
    provider_session_id: str
    model: str | None


class ToolCalled(Event):
    tool: str
    tool_use_id: str
    summary: str


class ToolEnded(Event):
    tool_use_id: str
    failed: bool


class Touched(Event):
    path: str
    tool: str
    tool_use_id: str


class PermissionDenied(Event):
    tool: str
    input: Any


class TurnEnded(Event):
    status: str
    error: Error | None
    exit_code: int | None
    cost: Cost
    session_cost: Cost | None = None
    answer: Artifact | None = None


class OutputInvalid(Event):
    problem: str


class TurnStale(Event):
    limit: str
    stale: str
    resumed: bool


class CapacityWait(Event):
    seconds: float
    reason: str


class AgentFallback(Event):
    binding: Binding
    reason: str


class VerificationStarted(Event):
    number: int
    command: str


class VerificationEnded(Event):
    attempt: Attempt


class WarningRaised(Event, tag="WARNING"):
    message: str


class ArtifactKept(Event):
    name: str
    artifact: Artifact


class ArtifactFailed(Event):
    name: str
    reason: str


class CacheFailed(Event):
    name: str
    reason: str


class WorktreeCommitted(Event):
    before: str | None
    after: str | None


class NoChanges(Event):
    pass


class StepEnded(Event):
    status: str
    error: Error | None
    output: Any
    content: str | None = None
    patch: Artifact | None = None
    files_changed: list[str] = []


class RunFinished(Event):
    status: str
    error: Error | None
    output: Any = None
    content: str | None = None
    files_changed: list[str] = []
    set_aside: list[str] = []


def type_of(event: Event) -> str:
    return str(event.__struct_config__.tag)


BY_TYPE = {str(kind.__struct_config__.tag): kind for kind in Event.__subclasses__()}
