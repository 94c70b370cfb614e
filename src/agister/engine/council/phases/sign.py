"""Compile and co-sign; or, where there was no debate, synthesise and vote."""

from agister.engine.council import answers
from agister.engine.council.board import shown
from agister.engine.council.members import AnswerCheck, MemberCaller, MemberTask
from agister.engine.council.rules import has_majority, is_signed, number_sources
from agister.plan.model import Seat
from agister.record.council import Draft, Vote


async def conclude(floor: MemberCaller, *, debated: bool) -> Draft:
    """The last draft, signed or not."""
    most = floor.council.guardrails.max_revisions
    writing, voting = ("compile", "sign") if debated else ("synthesise", "vote")
    passes = is_signed if debated else has_majority
    while True:
        draft = await _write(floor, writing)
        others = [seat for seat in floor.step.seats if seat.name != draft.writer]
        voters = floor.debaters if debated else others or floor.step.seats
        draft.votes = await _poll(floor, voting, draft, voters)
        draft.signed = passes(draft.votes, [seat.name for seat in voters])
        if draft.signed or draft.number > (most if debated else min(most, 1)):
            return draft


def dissent(draft: Draft) -> list[Vote]:
    return [vote for vote in draft.votes if vote.vote in ("amend", "block")]


async def _write(floor: MemberCaller, task: str) -> Draft:
    council, words = floor.council, ""
    floor.publish("compile")
    if council.drafts:
        last = council.drafts[-1]
        words = shown({"earlier_draft": last.text, "objections": dissent(last)})
    number = len(council.drafts) + 1
    job, written = await floor.ask_one(
        floor.step.scribe, f"{task}/{number}", words, AnswerCheck(answers.Writing)
    )
    number_sources(council.sources, written.sources)
    council.drafts.append(Draft(number=number, writer=job.seat.name, text=written.text))
    return council.drafts[-1]


async def _poll(floor: MemberCaller, task: str, draft: Draft, voters: list[Seat]) -> list[Vote]:
    floor.publish("sign")
    jobs = [MemberTask(seat, f"{task}/{draft.number}", draft.text) for seat in voters]
    cast = {
        job.seat.name: Vote(member=job.seat.name, vote=ballot.vote, reason=ballot.reason or None)
        for job, ballot in await floor.ask(jobs, AnswerCheck(answers.Ballot))
    }
    return [cast.get(seat.name) or Vote(member=seat.name, vote="absent") for seat in voters]
