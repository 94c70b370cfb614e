"""Refuse the patterns of guards.yaml that would silently fit no file, or every file."""

from collections.abc import Iterator

from agister.common.text import is_blank
from agister.plan.cursor import Cursor
from agister.settings.formats.guards import Guards
from agister.settings.parse.nodes import Path


def check_patterns(top: Cursor, rules: Guards) -> None:
    """Check those outside `route`, which has its own checks."""
    for field, patterns in _patterns_in(rules):
        for index, pattern in enumerate(patterns):
            check_pattern(top.at(*field, index), pattern)


def check_pattern(here: Cursor, pattern: str) -> None:
    if here.is_lost():
        return
    if is_blank(pattern):
        here.refuse("is empty", "remove it")
    elif pattern.startswith("!"):
        here.refuse("starts with !, which these patterns do not have", "list the paths to match")
    elif ".." in pattern.split("/") or pattern.startswith("~/"):
        here.refuse("leaves the repository", "write a path from the repository's root")
    elif "\\" in pattern:
        here.refuse("has a backslash", "write / between folders, and ? for a special character")


def _patterns_in(rules: Guards) -> Iterator[tuple[Path, list[str]]]:
    for index, entry in enumerate(rules.ignore):
        yield ("ignore", index, "paths"), entry.paths
    yield ("instructions", "exclude"), rules.instructions.exclude
    yield ("commits", "branches"), rules.commits.branches or []
    yield ("skills", "unmirrored"), rules.skills.unmirrored
    for field in ("tests", "not_tests", "picks_all", "untested"):
        yield ("impact", field), getattr(rules.impact, field)
    for name, zone in rules.impact.zones.items():
        yield ("impact", "zones", name, "paths"), zone.paths
        yield ("impact", "zones", name, "tests"), zone.tests
