"""The format of an agent."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Any, Literal

from msgspec import field

from agister.settings.formats.base import Argv, Fields, Header, Pause, Price

Inheritable = Literal["mcp", "skills", "rules", "subagents", "hooks"]


class Prices(Fields, frozen=True, kw_only=True):
    """Prices in USD per million tokens, used when the runtime reports no cost."""

    input: Price
    cached: Price | None = None
    output: Price


class Scene(Fields, frozen=True, kw_only=True):
    """One turn of a scripted agent. `when` limits it to calls whose message has those texts."""

    when: Argv | None = None
    answer: Any = ""
    write: dict[str, str] = {}
    delete: list[str] = []
    delay: Pause = Pause(0)
    error: Literal["provider", "auth", "capacity", "timeout"] | None = None
    cost_usd: Price = 0.0


class Agent(Header, frozen=True, kw_only=True):
    """The agent CLI, model and effort that a call runs on."""

    runtime: str
    model: str | None = None
    model_family: str | None = None
    effort: str | None = None
    command: Argv | None = None
    skills: list[str] = []
    inherit: list[Inheritable] = []
    fallback: str | None = None
    capacity_waits: list[Pause] = field(default_factory=lambda: [*map(Pause, (30, 60, 180, 300))])
    env: dict[str, str] = {}
    forge_tokens: list[str] = []
    prices: Prices | None = None
    script: dict[str, list[Scene]] = {}
