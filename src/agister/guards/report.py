"""What a guard finds. These fields are public, as `--json` prints them."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from agister.common.text import count

Severity = Literal["error", "warning"]


class Issue(Struct, frozen=True):
    """One finding. `line` is 0 if it concerns a whole file, and `file` is empty if no file."""

    severity: Severity
    rule: str
    file: str
    line: int
    message: str
    fix: str

    @property
    def identity(self) -> tuple[str, str, str]:
        """What stays the same when lines are added above it."""
        return self.rule, self.file, self.message


class Rule(Struct, frozen=True):
    id: str
    severity: Severity
    reason: str

    def at(self, file: str, line: int, message: str, fix: str) -> Issue:
        return Issue(self.severity, self.id, file, line, message, fix)


class Report(Struct, kw_only=True):
    """A guard's result. Each guard extends it with its own evidence."""

    schema: str
    status: Literal["pass", "fail", "skipped"]  # skipped: there was nothing to check
    summary: str
    issues: list[Issue]


def status_of(issues: Iterable[Issue]) -> Literal["pass", "fail"]:
    return "fail" if any(issue.severity == "error" for issue in issues) else "pass"


def tally(issues: list[Issue]) -> str:
    errors = sum(issue.severity == "error" for issue in issues)
    return f"{count(errors, 'error')}, {count(len(issues) - errors, 'warning')}"


def issue_lines(issues: Iterable[Issue]) -> list[str]:
    """Word the issues for a person or an agent."""
    lines = []
    for issue in issues:
        place = f"{issue.file}:{issue.line}" if issue.line else issue.file
        head = ": ".join(filter(None, (place, issue.severity, issue.message)))
        lines += [f"{head} [{issue.rule}]", f"    fix: {issue.fix}"]
    return lines
