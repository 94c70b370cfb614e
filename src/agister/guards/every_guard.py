"""Run all the guards, as `agister guard` does."""

from agister.common.text import suggest
from agister.guards.registry import NAMES, guard_named
from agister.guards.report import Report, Rule, status_of, tally
from agister.guards.running import after_rename, issues_beyond, run_guard, with_issues
from agister.guards.subject import Subject
from agister.guards.tree import committed_files, staged_renames

_UNKNOWN_RULE = Rule("unknown-rule", "warning", "A misspelt rule in `ignore` ignores nothing.")


class EveryReport(Report, kw_only=True):
    guards: dict[str, Report]


def run_every_guard(subject: Subject, *, only_new: bool = False) -> EveryReport:
    """With `only_new`, leave out the issues that HEAD, or a commit being merged, has too."""
    reports = {name: run_guard(name, subject) for name in NAMES}
    if only_new:
        reports = _without_old_issues(reports, subject)
    issues = [issue for report in reports.values() for issue in report.issues]
    known = {rule.id for name in NAMES for rule in guard_named(name).RULES}
    for index, entry in enumerate(subject.rules.ignore):
        if entry.rule is not None and entry.rule not in known:
            message, fix = f"there is no rule {entry.rule!r}", suggest(entry.rule, known)
            field = ("ignore", index, "rule")
            issues.append(subject.issue_in_rules(_UNKNOWN_RULE, field, message, fix))
    return EveryReport(
        schema="agister.guard/v1",
        status=status_of(issues),
        summary=tally(issues),
        issues=issues,
        guards=reports,
    )


def _without_old_issues(reports: dict[str, Report], subject: Subject) -> dict[str, Report]:
    root = subject.tree.root
    for parent in ("HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD"):
        names = [name for name, report in reports.items() if report.issues]
        if not names or not (commit := subject.repository.commit(parent)):
            continue
        earlier = subject._replace(tree=committed_files(root, commit))
        renamed = staged_renames(root, commit)
        for name in names:
            old = [after_rename(issue, renamed) for issue in run_guard(name, earlier).issues]
            new = issues_beyond(reports[name].issues, old)
            reports[name] = with_issues(reports[name], new, f"left out that {parent} has too")
    return reports
