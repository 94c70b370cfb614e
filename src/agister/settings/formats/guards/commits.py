"""The format of `commits` in guards.yaml."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from agister.settings.formats.base import Fields


class CommitGuard(Fields, frozen=True, kw_only=True):
    """How the commits on an agent's branch must be named."""

    branches: list[str] | None = None
    agent_words: list[str] = []
    humans: list[str] = []
    as_agent: bool = False
    agent_name: str | None = None
