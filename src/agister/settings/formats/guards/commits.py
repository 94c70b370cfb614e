"""The format of `commits` in guards.yaml."""

from typing import Annotated

from msgspec import Meta

from agister.settings.formats.base import Fields

# Git drops angle brackets and line breaks from a name.
GitName = Annotated[str, Meta(pattern=r"^[^<>\x00-\x1f]*\w[^<>\x00-\x1f]*$", max_length=200)]


class CommitGuard(Fields, frozen=True, kw_only=True):
    """How the commits on an agent's branch must be named."""

    branches: list[str] | None = None
    agent_words: list[str] = []
    humans: list[str] = []
    as_agent: bool = False
    agent_name: GitName | None = None
