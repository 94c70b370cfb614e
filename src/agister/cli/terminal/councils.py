"""A council's events as lines of text."""

from collections.abc import Iterator

from agister.common.text import count, listing, one_line
from agister.record import events as e
from agister.record.council import Council, Move, Report

_HELPER_STATES = {"running": "is at work", "completed": "has answered", "absent": "is absent"}


def council_line(event: e.Event) -> str | None:
    match event:
        case e.CouncilSeated(council):
            return _seating(council)
        case e.CouncilChanged():
            return "; ".join(_changes(event)) or None
        case e.CouncilMoved(move) if not event.reused_from:
            return _move_line(move)
    return None


def _seating(council: Council) -> str:
    names = listing(member.name for member in council.members)
    topic = council.parent and f"a sub-council on: {one_line(council.topic, 120)}"
    pick = council.devils_advocate and f"{council.devils_advocate} is the devil's advocate"
    notes = council.notes and f"{count(len(council.notes), 'note')} inherited"
    return "; ".join(str(part) for part in (f"seated {names}", topic, pick, notes) if part)


def _move_line(move: Move) -> str:
    if move.refused:
        return f"{move.member}: {one_line(move.tool)} was refused: {one_line(move.refused)}"
    if move.tool == "check_citations":
        found = [citation["found"] for citation in move.result if citation]
        return f"{move.member}: {sum(found)} of {count(len(found), 'quotation')} found"
    made = [f"[{each.number}] {one_line(each.reference, 120)}" for each in move.adds.sources]
    made += [one_line(helper.name) for helper in move.adds.helpers]
    made += [one_line(task.id) for task in move.adds.tasks]
    return f"{move.member}: {move.tool} {listing(made, 4) if made else ''}".rstrip()


def _changes(event: e.CouncilChanged) -> Iterator[str]:
    for claim in event.claims.values():
        against = [challenge.member for challenge in claim.challenges if challenge.open]
        marks = (
            "revised" if claim.earlier_texts else None,
            "conceded" if claim.conceded else against and f"challenged by {listing(against)}",
            claim.status,
            "quotation not found" if any(not each.found for each in claim.citations) else None,
        )
        yield f"{claim.id} of {claim.member}: {', '.join(str(mark) for mark in marks if mark)}"
    for helper in event.helpers.values():
        if state := _HELPER_STATES.get(helper.status):
            yield f"{helper.name}, a helper of {helper.parent}, {state}"
    if event.report:
        yield from _score(event.report)
    for draft in event.drafts.values():
        if draft.votes:
            yield f"draft {draft.number}: {', '.join(f'{v.member} {v.vote}' for v in draft.votes)}"
            if draft.unsourced:
                yield f"in no source: {one_line(listing(draft.unsourced))}"
    for ack in event.acknowledgements.values():
        yield f"{ack.member} acknowledges message {ack.message}: {one_line(ack.text)}"
    if event.signed is not None:
        yield "delivered signed" if event.signed else "delivered unsigned"


def _score(report: Report) -> Iterator[str]:
    for last in report.rounds[-1:]:
        outcome = "rolled back" if last.rolled_back else "passed" if last.passed else "not passed"
        yield f"version {last.number} of the report scores {last.score:g}: {outcome}"
