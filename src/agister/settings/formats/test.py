"""The format of a workflow test."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Any, Literal

from agister.settings.formats.agent import Scene
from agister.settings.formats.base import Count, Fields, Header, Positive


class ScriptedCommand(Fields, frozen=True, kw_only=True):
    """What a command step does in a test, in place of running."""

    exit_code: Count = 0
    stdout: str = ""
    stderr: str = ""
    error: Literal["timeout"] | None = None
    write: dict[str, str] = {}
    delete: list[str] = []


Ending = Literal["completed", "failed", "interrupted", "refused"]
StepEnding = Literal["completed", "failed", "interrupted", "refused", "skipped", "not run"]
Verdict = Literal["won", "passed", "duplicate", "unchanged", "failed", "skipped"]


class Expectation(Fields, frozen=True, kw_only=True):
    """The expected result of a test's run. In `files`, null means that the file must not exist."""

    status: Ending = "completed"
    error: str | None = None
    steps: dict[str, StepEnding] = {}
    tries: dict[str, Verdict] = {}
    output: Any = None
    files: dict[str, Any] = {}


class RecordedCouncil(Fields, frozen=True, kw_only=True):
    """What a council's members did with their tools in a real run."""

    moves: list[dict[str, Any]] = []
    numbers: dict[str, Positive] = {}
    texts: dict[str, str] = {}


class Test(Header, frozen=True, kw_only=True):
    """A test that runs a workflow in a scratch repository, with scripted agents."""

    workflow: str
    params: dict[str, Any] = {}
    text: dict[str, str] = {}
    files: dict[str, str] = {}
    uncommitted: dict[str, str] = {}
    script: dict[str, list[Scene]] = {}
    commands: dict[str, ScriptedCommand] = {}
    verifications: dict[str, list[Literal["pass", "fail"]]] = {}
    approvals: dict[str, Literal["approve", "reject", "timeout"]] = {}
    settings: dict[str, dict[str, Any]] = {}
    councils: dict[str, RecordedCouncil] = {}
    expect: Expectation = Expectation()
