"""The format of a council."""

from typing import Literal

from agister.settings.formats.base import Count, Dollars, Duration, Fields, Header, Positive


class Member(Fields, frozen=True, kw_only=True):
    """A seat. Its role is any text; chair, scribe and overseer have duties of their own."""

    name: str
    role: str = "member"
    agent: str
    description: str | None = None


class Debate(Fields, frozen=True, kw_only=True):
    """Without a debate there is one synthesis, a majority vote and one revision."""

    enabled: bool | None = None


class Graph(Fields, frozen=True, kw_only=True):
    """Whether a run starts with the newest notes of the council's run before it."""

    inherit_board: bool | None = None


class Guardrails(Fields, frozen=True, kw_only=True):
    """A council's limits. They stand over its mode's, and under a run's."""

    max_cost_usd: Dollars | None = None
    timeout: Duration | None = None
    max_calls: Positive | None = None
    max_rounds: Positive | None = None
    max_revisions: Count | None = None
    max_parallel_agents: Positive | None = None
    debate: Debate = Debate()
    graph: Graph = Graph()


class Council(Header, frozen=True, kw_only=True):
    """Agents that argue to a text which they sign."""

    members: list[Member]
    mode: Literal["general", "chat", "research", "coding"] = "general"
    guardrails: Guardrails = Guardrails()
