"""Which of a review's findings are to be fixed, and which run has been sent them."""

from agister.record.index.entries import Entry
from agister.record.index.query import runs_linked_to
from agister.record.model import LIVE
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
