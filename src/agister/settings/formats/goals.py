"""The format of goals.yaml."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Any, Literal

from agister.settings.formats.base import Access, Count, Dollars, Duration, Fields, Header
from agister.settings.formats.process import GuardName, Retry, Stale
from agister.settings.formats.sandbox import SandboxSettings


class Binding(Fields, frozen=True, kw_only=True):
    """A skill from skills/, and the agent that follows it."""

    skill: str
    agent: str = "default"
    params: dict[str, Any] = {}
    context: list[str] = []
    may_ask: list[Literal["follow_up", "new_round"]] = []


class Bindings(Fields, frozen=True, kw_only=True):
    """The skills that run, in order, when a goal enters a status and before it leaves."""

    enter: list[Binding] = []
    exit: list[Binding] = []


class RoleTools(Fields, frozen=True, kw_only=True):
    """A role's permissions. Each list that is set replaces the role's default list."""

    require: list[str] | None = None
    allow: list[str] | None = None


class Role(Fields, frozen=True, kw_only=True):
    """Overrides for the default limits and permissions of every call in a role."""

    access: Access | None = None
    timeout: Duration | None = None
    max_cost_usd: Dollars | None = None
    tools: RoleTools = RoleTools()
    stale: Stale | None = None
    retry: Retry = Retry()
    guards: bool | list[GuardName] = False


class Roles(Fields, frozen=True, kw_only=True):
    """The settings of each role. `gate` covers every binding outside the other four."""

    plan: Role = Role()
    implement: Role = Role()
    quality: Role = Role()
    governance: Role = Role()
    gate: Role = Role()


class Goals(Header, frozen=True, kw_only=True):
    """How a goal's worktree is prepared, which agents work in it, and what verifies the work."""

    setup: str | None = None
    setup_timeout: Duration | None = None
    setup_sandbox: bool | SandboxSettings | None = None
    copy: list[str] = []
    verify: str = "verify:repo"
    agent_subpath: str | None = None
    bindings: dict[str, Bindings] = {}
    roles: Roles = Roles()
    remote: str = "origin"
    branch: str = "agister/goal-${goal.id}"
    forge: Literal["github", "gitlab"] | None = None
    trusted: list[str] = []
    max_sync_rounds: Count = 3
