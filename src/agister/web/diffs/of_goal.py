"""A goal's last commit as a diff, with the findings about that commit."""

from collections.abc import Iterator
from typing import NamedTuple

from agister.common.errors import AgisterError
from agister.delivery.goals.git.worktree import diff_of, last_committed
from agister.delivery.goals.model import Goal, Round
from agister.record.redact import scrubber_of
from agister.reports.page.places import place_of, without_diff_prefix
from agister.reports.patches import parse_patch, text_of_patch
from agister.web.diffs.findings import shown_finding
from agister.web.diffs.view import DiffView, Finding, Scrub, diff_view
from agister.web.errors import worded


class GoalChanges(NamedTuple):
    round: Round | None  # the last that has a commit
    view: DiffView


def changes_of(goal: Goal) -> GoalChanges:
    if (round := last_committed(goal)) is None:
        return GoalChanges(None, DiffView())
    try:
        text = text_of_patch(diff_of(goal))
    except AgisterError as error:
        return GoalChanges(round, DiffView(problem=worded(error)))
    scrub, changed = scrubber_of().text, {file.path for file in parse_patch(text).files}
    findings = list(_findings(goal, round.commit, changed, scrub))
    return GoalChanges(round, diff_view(text, round.commit or "", scrub, findings))


def _findings(goal: Goal, commit: str | None, changed: set[str], scrub: Scrub) -> Iterator[Finding]:
    # A later round can end on the same commit, and then a judge's last word counts.
    last = {
        (verdict.status, verdict.source): (round, verdict)
        for round in goal.rounds
        for verdict in round.verdicts
        if verdict.commit == commit
    }
    for round, verdict in last.values():
        # A judge that edits a file numbers the lines of its own version.
        judges = (each for each in round.invocations if each.status == verdict.status)
        edited = {path for each in judges for path in each.edited}
        for finding in verdict.findings:
            file, line = finding.file, finding.line
            if file:
                file, line = place_of(file, line, [goal.worktree] if goal.worktree else [])
                file = without_diff_prefix(file, changed)
            texts = {"title": finding.title, "from": finding.source, "evidence": finding.evidence}
            yield shown_finding(scrub, file, None if file in edited else line, **texts)
