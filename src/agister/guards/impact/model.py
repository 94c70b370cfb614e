"""What `agister impact` answers. These fields are public, as `--json` prints them."""

from typing import Literal

from msgspec import Struct

from agister.guards.report import Report, Rule
from agister.settings.formats.guards.impact import Risk

SCHEMA = "agister.impact/v1"

TESTS_FAILED = Rule("tests-failed", "error", "A test that the change reaches must pass.")
OVER_BUDGET = Rule("over-budget", "warning", "A test that is left out may be one that fails.")
NO_SUCH_TESTS = Rule("no-such-tests", "warning", "A pattern that fits no test protects nothing.")
UNKNOWN_FILE = Rule("unknown-file", "warning", "A misspelt name hides the real file's tests.")
NOT_AS_STAGED = Rule("not-as-staged", "warning", "Tests run on the worktree, not on the index.")


class Reason(Struct, frozen=True):
    """Why a test was picked."""

    by: Literal["change", "graph", "name", "zone", "doubt"]
    file: str  # the changed file
    through: list[str] = []  # the files between the two, from the test's side
    zone: str | None = None


class TouchedZone(Struct, frozen=True):
    name: str
    risk: Risk
    files: list[str]
    gates: list[str]


class TestRun(Struct, frozen=True):
    command: str
    exit_code: int
    seconds: float
    whole: bool  # it was the whole check
    failed: list[str]  # the test files that a JUnit report names as failing
    not_in_check: list[str]  # picked, but the check does not run them


class Impact(Report, kw_only=True):
    files: list[str]
    risk: Risk
    zones: list[TouchedZone]
    gates: list[str]
    tests: list[str]
    all: bool  # in doubt: the whole check is needed, also for tests that are not known by name
    why_all: list[str]
    reasons: dict[str, Reason]
    total_tests: int
    base: str | None = None
    budget_seconds: float | None = None
    estimated_seconds: float | None = None
    left_out: tuple[str, ...] = ()
    run: TestRun | None = None
