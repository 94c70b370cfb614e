"""Run guards under the settings that apply to all of them."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec import structs

from agister.common.path_patterns import matches
from agister.common.text import count
from agister.guards.registry import guard_named
from agister.guards.report import Issue, Report, status_of
from agister.guards.subject import Subject

AnyReport = TypeVar("AnyReport", bound=Report)


def run_guard(name: str, subject: Subject) -> Report:
    return without_ignored(guard_named(name).check(subject), subject)


def without_ignored(report: AnyReport, subject: Subject) -> AnyReport:
    """Leave out the issues that `ignore` in guards.yaml names."""

    def is_ignored(issue: Issue) -> bool:
        return any(
            entry.rule in (None, issue.rule)
            and (not entry.paths or (issue.file and matches(entry.paths, issue.file)))
            for entry in subject.rules.ignore
        )

    kept = [issue for issue in report.issues if not is_ignored(issue)]
    return with_issues(report, kept, "ignored in guards.yaml")


def with_issues(report: AnyReport, kept: list[Issue], why: str) -> AnyReport:
    """Keep only some of a report's issues, and say why the others are left out."""
    if not (left_out := len(report.issues) - len(kept)):
        return report
    summary = f"{report.summary}; {count(left_out, 'issue')} {why}"
    return structs.replace(report, issues=kept, status=status_of(kept), summary=summary)


def issues_beyond(issues: Iterable[Issue], earlier: Iterable[Issue]) -> list[Issue]:
    """Return the issues that are new. A second one of the same wording is new too."""
    old = [issue.identity for issue in earlier]
    new = []
    for issue in issues:
        if issue.identity in old:
            old.remove(issue.identity)
        else:
            new.append(issue)
    return new


def after_rename(issue: Issue, renamed: dict[str, str]) -> Issue:
    """An issue that has only moved with its file is not new."""
    if (path := renamed.get(issue.file)) is None:
        return issue
    return structs.replace(issue, file=path, message=issue.message.replace(issue.file, path))
