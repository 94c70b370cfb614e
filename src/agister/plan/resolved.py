"""A process and an agent as a plan holds them, with all that they name looked up."""

from typing import Any

from msgspec import Struct, field, to_builtins

from agister.plan.documents.route import Routing
from agister.plan.inherit.model import Inherited
from agister.plan.servers.model import ResolvedServer
from agister.plan.step_view import Json
from agister.record.model import Permissions
from agister.runtimes.protocol import Adapter
from agister.settings.catalog import Document, Settings
from agister.settings.formats.agent import Agent
from agister.settings.formats.brief import Brief
from agister.settings.formats.guards import Guards
from agister.settings.formats.inputs import Value
from agister.settings.formats.process import Process, Verification
from agister.settings.formats.runtime import Runtime
from agister.settings.formats.sandbox import SandboxSettings

DEFAULT_TIMEOUT = 1800.0


class PlannedGuards(Struct, frozen=True):
    """The guards of a process, and guards.yaml as it was before any agent could edit it."""

    names: list[str]  # empty if only the quick check needs the rules
    rules: Guards
    document: Document | None
    settings: Settings


class ResolvedProcess(Struct, frozen=True, kw_only=True):
    """A process with the texts, skills, schema and verification that it names."""

    name: str
    process: Process
    document: Document
    texts: dict[str, str]  # by input name: the prompt, then the guidance
    skills: dict[str, str]
    forms: dict[str, Brief]
    routing: Routing | None = None  # if it has a `context` value
    schema: Any  # None for text output
    verification: Verification | None
    timeout: float
    sandbox: SandboxSettings | None = None  # its own, with the service's and the request's
    servers: list[ResolvedServer] = []
    guards: PlannedGuards | None = None
    is_ask: bool = False  # an ask step's own process, whose expressions see the workflow's names
    step_values: dict[str, Value] = {}  # an ask step's `values`, taken before its prompt is filled

    @property
    def values(self) -> dict[str, Value]:
        return self.step_values | self.process.input.values

    @property
    def label(self) -> str:
        return f"the ask step {self.name}" if self.is_ask else f"process:{self.name}"

    @property
    def guard_names(self) -> list[str]:
        return self.guards.names if self.guards else []

    @property
    def pins(self) -> bool:
        return bool(self.process.workspace.revision or self.verification)

    @property
    def needs_clean(self) -> bool:
        return bool(self.process.workspace.clean or self.verification)


class ModelChoice(Struct, frozen=True):
    """What a step or the request asks for, in place of the agent's own model and effort."""

    model: str | None = None
    effort: str | None = None
    is_for_all: bool = False  # the request gave this model to every call

    def stated(self) -> list[tuple[str, str]]:
        return [(k, v) for k, v in (("model", self.model), ("effort", self.effort)) if v]


class ResolvedAgent(Struct, frozen=True, kw_only=True):
    """An agent with its runtime's mapping and adapter."""

    name: str
    agent: Agent
    mapping: Runtime
    adapter: Adapter
    command: tuple[str, ...]
    skills: dict[str, str]
    inherited: Inherited = field(default_factory=Inherited)
    servers: list[ResolvedServer] = []  # inherited
    replaced: dict[str, str] = {}  # the fields of `agent` that a `ModelChoice` has changed

    @property
    def reports_cost(self) -> bool:
        """Whether its turns have a cost: in dollars, or in tokens that have prices."""
        facts = self.adapter.CAPABILITIES
        return facts.reports_usd or bool(facts.line_by_line and self.agent.prices)


class AgentBinding(Struct, frozen=True):
    profile: ResolvedAgent
    permissions: Permissions
    is_sandboxed: bool = False
    servers: list[ResolvedServer] = []
    servers_only: frozenset[str] = frozenset()  # granted by those, and not by the CLI's own tools

    def data(self) -> Json:
        return {
            "agent": self.profile.name,
            "runtime": self.profile.agent.runtime,
            "model": self.profile.agent.model,
            "effort": self.profile.agent.effort,
            "plan": to_builtins(self.permissions),
        }
