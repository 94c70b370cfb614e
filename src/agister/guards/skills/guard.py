"""`guard skills`: the check, and its report."""

from typing import Literal

from msgspec import Struct

from agister.common.text import count
from agister.guards.report import Report, status_of, tally
from agister.guards.skills.contents import content_issues, duplicate_issues
from agister.guards.skills.drift import drift_issues, folder_issues
from agister.guards.skills.layout import families_of
from agister.guards.skills.mirrors import mirrors_of
from agister.guards.skills.reading import Skill, skills_of
from agister.guards.skills.rules import RULES
from agister.guards.subject import Subject

__all__ = ["RULES", "Change", "SkillReport", "check"]

SCHEMA = "agister.guard.skills/v1"


class MirrorEvidence(Struct, frozen=True):
    path: str
    canonical: str
    confirmed: bool  # its differences are errors


class Change(Struct, frozen=True):
    action: Literal["added", "updated", "removed", "kept", "blocked"]
    path: str
    saved: str | None = None  # where its former bytes are, if git may not have them


class SkillReport(Report, kw_only=True):
    skills: list[Skill]
    mirrors: list[MirrorEvidence]
    changes: tuple[Change, ...] = ()  # by --apply


def check(subject: Subject) -> SkillReport:
    families = families_of(subject.tree, subject.rules.skills)
    skills, mirrors = skills_of(subject), mirrors_of(subject)
    issues = [
        *folder_issues(subject, families),
        *(issue for mirror in mirrors for issue in drift_issues(subject, mirror)),
        *content_issues(subject.tree, families, mirrors),
        *duplicate_issues(skills),
    ]
    issues.sort(key=lambda issue: (issue.file, issue.line))
    if not (skills or mirrors or issues):
        summary = "no skills to check"
        return SkillReport(
            schema=SCHEMA, status="skipped", summary=summary, issues=[], skills=[], mirrors=[]
        )
    found = tally(issues)
    return SkillReport(
        schema=SCHEMA,
        status=status_of(issues),
        summary=f"{count(len(skills), 'skill')} and {count(len(mirrors), 'mirror')}: {found}",
        issues=issues,
        skills=skills,
        mirrors=[MirrorEvidence(m.folder, m.canonical, m.is_sure) for m in mirrors],
    )
