"""The format of an experiment."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Any

from agister.settings.formats.base import Dollars, Duration, Fields, Header, Positive
from agister.settings.formats.sandbox import SandboxSettings


class Grader(Fields, frozen=True, kw_only=True):
    """What decides whether an attempt passed. It runs on a copy, after the attempt has ended."""

    command: str
    files: dict[str, str] = {}
    restore: list[str] = []
    keep: list[str] = []
    tests: list[str] = []
    timeout: Duration | None = None


class ExperimentTask(Fields, frozen=True, kw_only=True):
    """A piece of work that every variant is given, from a commit or from a selection of files."""

    name: str
    grader: Grader
    base: str | None = None
    files: list[str] = []
    text: dict[str, str] = {}
    params: dict[str, Any] = {}
    setup: str | None = None
    outputs: list[str] = []
    checks: dict[str, str] = {}
    solution: str | None = None


class Variant(Fields, frozen=True, kw_only=True):
    """One way of doing the tasks: a workflow, or a plain command."""

    workflow: str | None = None
    command: str | None = None
    settings: str | None = None
    agents: dict[str, str] = {}
    models: dict[str, str] = {}
    params: dict[str, Any] = {}


class Experiment(Header, frozen=True, kw_only=True):
    """Tasks, the variants to compare on them, and how often each is tried."""

    tasks: list[ExperimentTask]
    variants: dict[str, Variant]
    repeats: Positive = 1
    setup: str | None = None
    setup_sandbox: bool | SandboxSettings | None = None
    sandbox: bool | SandboxSettings | None = None
    timeout: Duration | None = None
    max_cost_usd: Dollars | None = None
