"""A task, and the answer for it. The structs' fields are public, as `--json` prints them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from agister.guards.report import Report

SCHEMA = "agister.route/v1"
Kind = Literal["instructions", "runbook", "skill", "check"]


class Task(NamedTuple):
    files: Sequence[str]  # from the root; they may be folders, and need not exist
    prompt: str
    profile: str | None = None


class Candidate(NamedTuple):
    kind: Kind
    name: str  # a path, a skill's name or a command
    path: str | None
    why: str


class Item(Struct, kw_only=True):
    kind: Kind
    name: str
    path: str | None
    why: list[str]
    tokens: int | None = None  # with its heading in the pack; None if it could not be read
    digest: str | None = None
    dropped_because: str | None = None


class MatchedRule(Struct, frozen=True):
    id: str
    files: list[str]
    terms: list[str]
    reason: str | None


class Route(Report, kw_only=True):
    files: list[str]
    profile: str | None
    max_tokens: int
    tokens: int
    matched_rules: list[MatchedRule]
    dropped_rules: list[str]  # matched, but past the profile's max_rules
    picked: list[Item]
    dropped: list[Item]
    pack: str
