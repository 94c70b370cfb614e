"""The format of a process, and of a verification."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from agister.settings.formats.base import Access, Count, Dollars, Duration, Fields, Header, Positive
from agister.settings.formats.inputs import Inputs
from agister.settings.formats.sandbox import SandboxSettings

GuardName = Literal["instructions", "commits", "skills", "manifest", "route"]


class Workspace(Fields, frozen=True, kw_only=True):
    """The access that a process has to the worktree, and the state that it must be in."""

    access: Access = "read-only"
    scope: Literal["candidate", "repository"] | None = None
    revision: str | None = None
    clean: bool | None = None


class Hooks(Fields, frozen=True, kw_only=True):
    """Shell commands that get each tool call as JSON, before it runs or after."""

    before: list[str] = []
    after: list[str] = []
    timeout: Duration = Duration(60)


class Tools(Fields, frozen=True, kw_only=True):
    """Permissions. `require` must be granted; `allow` caps the rest, where the runtime can."""

    require: list[str] = []
    allow: list[str] = field(default_factory=lambda: ["repository.read", "repository.search"])
    ask: list[str] = []
    hooks: Hooks = Hooks()


class Isolation(Fields, frozen=True, kw_only=True):
    """Permissions that are never granted."""

    deny: list[str] = []


class Retry(Fields, frozen=True, kw_only=True):
    """How often a call is tried, if the provider fails before any file has changed."""

    max_attempts: Positive = 1


class Recover(Fields, frozen=True, kw_only=True):
    """Resume a stale turn instead of ending the call."""

    max_resumes: Count = 0
    instruction: str = "Go on from where you stopped."


class Stale(Fields, frozen=True, kw_only=True):
    """Limits that end a turn which has stopped making progress."""

    no_event: Duration | None = None
    tool_command: Duration | None = None
    repeated_tool_calls: Annotated[int, Meta(ge=2)] | None = None
    no_output: Duration | None = None
    recover: Recover = Recover()


class Output(Fields, frozen=True, kw_only=True):
    """The format of the agent's answer: text, or JSON that may have to fit a schema."""

    format: Literal["text", "json"] | None = None
    schema: str | dict[str, Any] | None = None  # the name of one in schemas/, or the schema itself
    require_valid: bool = True
    max_repairs: Count = 2


class Verification(Fields, frozen=True, kw_only=True):
    """A command that must pass on the agent's work."""

    command: str
    env: dict[str, str] = {}
    timeout: Duration = Duration(600)
    no_output: Duration | None = None
    max_attempts: Positive = 1
    instruction: str = "Fix the cause. Never weaken, skip or delete a check."
    protect: list[str] = []
    baseline: bool = False
    quick: Literal["impact"] | None = None
    sandbox: bool | SandboxSettings | None = None


class Verify(Verification, frozen=True, kw_only=True):
    """A command that must pass on an agent's work. Processes refer to it as `verify:<name>`."""

    schema: str | None = None
    name: str | None = None
    description: str | None = None


class Process(Header, frozen=True, kw_only=True):
    """A task's prompt, inputs, permissions and limits. A workflow chooses the agent for it."""

    type: Literal["process"] | None = None
    extends: str | None = None
    session: Literal["fresh-only", "resumable"] = "fresh-only"
    prompt: str
    guidance: list[str] = []
    skills: list[str] = []
    mcp: list[str] = []
    input: Inputs = Inputs()
    workspace: Workspace = Workspace()
    tools: Tools = Tools()
    isolation: Isolation = Isolation()
    timeout: Duration | None = None
    retry: Retry = Retry()
    max_cost_usd: Dollars | None = None
    stale: Stale = Stale()
    output: Output = Output()
    verify: str | Verification | None = None
    guards: bool | list[GuardName] = False
    max_guard_repairs: Count = 2
    env: dict[str, str] = {}
    sandbox: bool | SandboxSettings | None = None
