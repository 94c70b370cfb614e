"""The format of a council."""

from typing import Annotated, Literal

from msgspec import Meta

from agister.settings.formats.base import Count, Dollars, Duration, Fields, Header, Positive
from agister.settings.formats.sandbox import SandboxSettings


class Member(Fields, frozen=True, kw_only=True):
    """A council member. Its role is free text; chair, scribe and overseer have special duties."""

    name: str
    role: str = "member"
    agent: str
    description: str | None = None
    tools: list[str] | None = None


class Debate(Fields, frozen=True, kw_only=True):
    """Whether the members debate. If not, they vote on one draft, which may be revised once."""

    enabled: bool | None = None


class Graph(Fields, frozen=True, kw_only=True):
    """Whether the council starts with the newest notes from its previous run."""

    inherit_board: bool | None = None


class Network(Fields, frozen=True, kw_only=True):
    """What the members' web tools may reach."""

    allow_domains: list[str] | None = None
    allow_private: list[str] | None = None
    max_bytes: Positive | None = None


class Guardrails(Fields, frozen=True, kw_only=True):
    """A council's limits. They override its mode's defaults, and a run can override them."""

    max_cost_usd: Dollars | None = None
    timeout: Duration | None = None
    max_calls: Positive | None = None
    max_rounds: Positive | None = None
    max_revisions: Count | None = None
    max_parallel_agents: Positive | None = None
    max_agents: Count | None = None
    max_live: Positive | None = None
    max_depth: Annotated[int, Meta(ge=0, le=5)] | None = None
    max_subcouncils: Count | None = None
    max_review_rounds: Positive | None = None
    pass_score: Annotated[int, Meta(ge=0, le=100)] | None = None
    debate: Debate = Debate()
    graph: Graph = Graph()
    knowledge_bases: list[str] | None = None
    network: Network = Network()
    approval_required: list[str] | None = None


class Council(Header, frozen=True, kw_only=True):
    """A group of agents that work on a topic, debate it, and vote on a written conclusion."""

    members: list[Member]
    mode: Literal["general", "chat", "research", "coding"] = "general"
    report: bool | None = None
    depth: Literal["brief", "standard", "extensive"] = "extensive"
    knowledge: list[str] | None = None
    guardrails: Guardrails = Guardrails()
    sandbox: bool | SandboxSettings | None = None
