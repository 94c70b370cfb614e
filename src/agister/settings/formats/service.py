"""The formats of the service, blocks and layer files, of which a layer has one each."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Literal

from agister.settings.formats.base import Dollars, Duration, Fields, Header, Positive
from agister.settings.formats.sandbox import SandboxSettings


class Search(Fields, frozen=True, kw_only=True):
    """The provider of a council's `web_search`."""

    provider: Literal["searxng", "brave", "tavily"]
    url: str | None = None


class RemoteAgent(Fields, frozen=True, kw_only=True):
    """An A2A agent that a council's `remote_agent` can ask by name."""

    url: str
    token_env: str | None = None


class Research(Fields, frozen=True, kw_only=True):
    """The providers of a council's web tools. Only the home may set them."""

    search: Search | None = None
    news_url: str | None = None
    market_url: str | None = None
    remote_agents: dict[str, RemoteAgent] = {}


class Service(Header, frozen=True, kw_only=True):
    """The upper limits for every process, and the permissions that settings may name."""

    max_timeout: Duration
    max_attempts: Positive
    max_verify_attempts: Positive
    permissions: list[str]
    writing: list[str]
    state_reaching: list[str]
    sandbox: bool | SandboxSettings | None = None
    capacity: dict[str, Positive] = {}
    max_cost_per_day_usd: Dollars | None = None
    research: Research | None = None


class Block(Fields, frozen=True, kw_only=True):
    ref: str
    reason: str = "no reason is given"


class Blocks(Header, frozen=True, kw_only=True):
    """The processes, workflows, agents and runtimes that a repository blocks."""

    blocks: list[Block] = []


class LayerOptions(Header, frozen=True, kw_only=True):
    """A layer's extra prompt folders, relative to the directory that holds `.agister/`."""

    prompts: list[str] = []
