"""Gather what a run's page says. Every format is written from this one value."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct, structs

from agister.common.durations import show_duration
from agister.common.errors import AgisterError, OptionNames
from agister.common.text import count
from agister.record.costs import show_cost
from agister.record.model import LIVE, Cost, Record, has_unrecorded_changes, spend_of
from agister.record.redact import redacted
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.cards.build import next_card
from agister.reports.cards.model import Problem, Question, Suggestion
from agister.reports.diffs import diffs_of
from agister.reports.files import changed_in
from agister.reports.page.findings import Finding, Part, Review, has_result, review_of
from agister.reports.page.places import place_of, without_diff_prefix
from agister.reports.patches import parse_patch

_MAX_SUGGESTIONS = 4


class Page(Struct, kw_only=True):
    run_id: str
    workflow: str
    status: str
    error: Problem | None
    has_result: bool  # if not, `output` is only what a failing step left
    verdict: str | None
    summary: str | None
    parts: list[Part]
    unanswered: list[str]  # read-only calls, such as reviewers, that gave no answer
    findings: list[Finding] | None  # null if the output has no list of them
    output: Any  # the rest of it
    files_changed: list[str]
    worktree: bool  # those changes were made in a fork
    cost: Cost
    seconds: float | None
    notes: list[str]  # Agister's own words, never the run's
    warnings: list[str]
    waiting: list[Question]
    advice: str
    next: list[Suggestion]


def page_of(run: RunFolder, store: Store, names: OptionNames | None = None) -> Page:
    record, review, card = run.record, review_of(run), next_card(run, store, names)
    findings = located_findings(review, run)
    outdated = ["The run changed files after this review, and those changes were not reviewed."]
    page = Page(
        run_id=record.run_id,
        workflow=record.workflow,
        status=record.status,
        error=card.run.error,
        has_result=has_result(record),
        verdict=review.verdict,
        summary=review.summary,
        parts=review.parts,
        unanswered=[
            call.step
            for call in record.calls
            if call.kind == "call" and not call.writes and call.status != "completed"
        ],
        findings=findings if review.lists_findings else None,
        output=review.rest,
        files_changed=changed_in(record),
        worktree=record.request.worktree,
        cost=record.result.cost,
        seconds=record.result.timing.seconds,
        notes=[*(outdated if review.is_outdated else ()), *_notes(record)],
        warnings=record.result.warnings,
        waiting=card.waiting,
        advice=card.advice,
        next=card.next if record.status in LIVE else card.next[:_MAX_SUGGESTIONS],
    )
    return redacted(page, record.request)


def _notes(record: Record) -> Iterator[str]:
    if any(council.signed is False and not council.parent for council in record.councils):
        yield "A council delivered its text unsigned: its members did not all agree."
    if has_unrecorded_changes(record):
        yield "The run stopped before all its changes were recorded, so more files may differ."
    if record.carried:
        total = record.carried.plus(spend_of(record.result))
        spent = f"{show_duration(total.seconds)}, {show_cost(total.cost)}"
        yield f"With the runs that it resumes: {spent}."
    elif (reuse := record.result.reuse) and reuse.calls:
        yield f"It took {count(reuse.calls, 'call')} from an earlier run, at no new cost."
    if record.redacted:
        yield "This is a redacted copy, so it is not exact."


def located_findings(review: Review, run: RunFolder) -> list[Finding]:
    """Return the findings, each with its file spelt from the repository's root."""
    findings = [_located(each, run.record) for each in review.findings]
    if not any(each.file and each.file.startswith(("a/", "b/")) for each in findings):
        return findings
    changed = set(changed_in(run.record))
    with suppress(AgisterError):  # a damaged diff must not cost the page
        changed.update(file.path for diff in diffs_of(run) for file in parse_patch(diff).files)
    return [
        structs.replace(each, file=each.file and without_diff_prefix(each.file, changed))
        for each in findings
    ]


def _located(finding: Finding, record: Record) -> Finding:
    if finding.file is None:
        return finding
    roots = [place.path for place in (*record.forks, record.in_place) if place]
    file, line = place_of(finding.file, finding.line, roots)
    return structs.replace(finding, file=file, line=line)
