"""The format of `route` in guards.yaml."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Annotated

from msgspec import Meta

from agister.settings.formats.base import Fields, Positive

Tokens = Annotated[int, Meta(ge=100)]


class RoutePicks(Fields, frozen=True, kw_only=True):
    """Runbooks, skills and checks that go into a task's context."""

    runbooks: list[str] = []
    skills: list[str] = []
    checks: list[str] = []


class RouteRule(RoutePicks, frozen=True, kw_only=True):
    """What a task needs if a file fits one of `paths`, or its prompt has one of `terms`."""

    paths: list[str] = []
    terms: list[str] = []
    reason: str | None = None


class RouteProfile(Fields, frozen=True, kw_only=True):
    """Another budget or choice of rules, for one kind of task or model."""

    max_tokens: Tokens | None = None
    automatic: bool | None = None
    always: RoutePicks | None = None
    rules: list[str] | None = None
    max_rules: Positive | None = None


class RouteRules(Fields, frozen=True, kw_only=True):
    """Which runbooks, skills and checks a task needs."""

    max_tokens: Tokens = 12_000
    automatic: bool = True
    always: RoutePicks = RoutePicks()
    rules: dict[str, RouteRule] = {}
    profiles: dict[str, RouteProfile] = {}
