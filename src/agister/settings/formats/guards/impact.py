"""The format of `impact` in guards.yaml."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Literal

from agister.settings.formats.base import Fields

Risk = Literal["low", "medium", "high"]


class RiskZone(Fields, frozen=True, kw_only=True):
    """A part of the repository, and what a change to it needs."""

    paths: list[str]
    risk: Risk = "medium"
    gates: list[str] = []
    tests: list[str] = []
    replace: bool = False


class ImpactRules(Fields, frozen=True, kw_only=True):
    """The risk zones, and how tests are found and run."""

    base: str | None = None
    command: str | None = None
    tests: list[str] = []
    not_tests: list[str] = []
    picks_all: list[str] = []
    untested: list[str] = []
    zones: dict[str, RiskZone] = {}
