"""The format of `instructions` in guards.yaml."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Annotated

from msgspec import Meta

from agister.settings.formats.base import Fields, Positive

_Text = Annotated[str, Meta(min_length=1)]


class InstructionFile(Fields, frozen=True, kw_only=True):
    """A file that must exist, and what it must hold."""

    path: _Text
    required_terms: list[_Text] = []
    max_lines: Positive | None = None
    max_bytes: Positive | None = None
    same_as: _Text | None = None


class InstructionGuard(Fields, frozen=True, kw_only=True):
    """What AGENTS.md, CLAUDE.md and files like them must hold."""

    required_terms: list[_Text] = []
    max_lines: Positive | None = None
    max_bytes: Positive | None = None
    files: list[InstructionFile] = []
    exclude: list[_Text] = []
    absent: list[_Text] = []
    strict: bool = False
