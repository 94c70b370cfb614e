"""Which of a review's findings are to be fixed, and which run has been sent them."""

import re

from agister.record.index.entries import Entry
from agister.record.index.query import runs_linked_to
from agister.record.model import LIVE, Record
from agister.record.store import Store
from agister.reports.page.findings import Finding, Review


def asks_for_changes(review: Review) -> bool:
    """The verdict of the whole counts over those of its parts. Without any, findings do."""
    verdicts = [review.verdict] if review.verdict else review.verdicts
    return "revise" in verdicts or not verdicts


def findings_to_fix(review: Review) -> list[Finding]:
    """Return what no judge rejected or deferred. A major cannot be deferred."""
    if not asks_for_changes(review):
        return []
    standing = (finding for finding in review.findings if finding.stands)
    return [each for each in standing if each.ruling != "defer" or each.severity == "major"]


def answer_to(store: Store, review_id: str) -> Entry | None:
    """Return the newest run that answers this review, and has completed or still may."""
    linked = runs_linked_to(store, [review_id])
    answers = (entry for entry in linked if entry.links.get("judgement") == review_id)
    return next((entry for entry in answers if entry.status in ("completed", *LIVE)), None)


def fixed_base(review: Record) -> str | None:
    """Name a review's base so that it holds after a commit, past which `HEAD` would have moved."""
    writes = any(call.writes for call in review.calls)
    reviews = [child for child in review.children if child.workflow == "code_review"]
    if writes and reviews:
        base = reviews[-1].params.get("base")
    else:
        usual = "HEAD" if writes or review.workflow == "code_review" else None
        base = review.request.params.get("base", usual)
    head = review.in_place.head if review.in_place else None
    if not (isinstance(base, str) and head):
        return None
    return re.sub(r"^(HEAD|@)(?=$|[~^])", head[:12], base)
