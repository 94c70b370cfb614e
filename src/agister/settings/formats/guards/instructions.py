"""The format of `instructions` in guards.yaml."""

from agister.settings.formats.base import Fields


class InstructionGuard(Fields, frozen=True, kw_only=True):
    """What AGENTS.md, CLAUDE.md and files like them must hold."""
