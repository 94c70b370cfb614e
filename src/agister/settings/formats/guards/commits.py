"""The format of `commits` in guards.yaml."""

from agister.settings.formats.base import Fields


class CommitGuard(Fields, frozen=True, kw_only=True):
    """How the commits on an agent's branch must be named."""
