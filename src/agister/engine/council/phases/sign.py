"""The last phase: a member writes the conclusion, and the others sign it or vote on it."""

from agister.engine.council import answers
from agister.engine.council.board import as_json
from agister.engine.council.citations.numbers import mark_draft
from agister.engine.council.member_tasks import AnswerCheck, MemberTask
from agister.engine.council.members import MemberCaller
from agister.engine.council.tallies import has_majority, is_signed
from agister.plan.model import Seat
from agister.record.council import Draft, Vote


async def sign(members: MemberCaller) -> None:
    """Compile and revise a draft until the debaters sign it, or the revisions run out."""
    for _ in range(1 + members.council.guardrails.max_revisions):
        draft = await _write(members, "compile")
        draft.votes = await poll(members, "sign", draft, members.debaters)
        draft.signed = is_signed(draft.votes, [seat.name for seat in members.debaters])
        if draft.signed:
            return


async def vote(members: MemberCaller) -> None:
    """Put a synthesis to a majority vote of the other members, with at most one revision."""
    for _ in range(1 + min(members.council.guardrails.max_revisions, 1)):
        draft = await _write(members, "synthesise")
        seats = members.step.seats
        voters = [seat for seat in seats if seat.name != draft.writer] or seats
        draft.votes = await poll(members, "vote", draft, voters)
        draft.signed = has_majority(draft.votes, [seat.name for seat in voters])
        if draft.signed:
            return


def dissent(draft: Draft) -> list[Vote]:
    return [cast for cast in draft.votes if cast.vote in ("amend", "block")]


async def _write(members: MemberCaller, task: str) -> Draft:
    council, instruction = members.council, ""
    members.publish("compile")
    if council.drafts:
        last = council.drafts[-1]
        instruction = as_json({"earlier_draft": last.text, "objections": dissent(last)})
    number = len(council.drafts) + 1
    job, written = await members.ask_one(
        members.step.scribe, f"{task}/{number}", instruction, AnswerCheck(answers.Writing)
    )
    members.log.number_sources(written.sources)
    draft = Draft(number=number, writer=job.seat.name, text=written.text)
    await mark_draft(members, draft, members.name_of(job))
    council.drafts.append(draft)
    return draft


async def poll(members: MemberCaller, task: str, draft: Draft, voters: list[Seat]) -> list[Vote]:
    members.publish("sign")
    jobs = [MemberTask(seat, f"{task}/{draft.number}", draft.text) for seat in voters]
    cast = {
        job.seat.name: Vote(member=job.seat.name, vote=ballot.vote, reason=ballot.reason or None)
        for job, ballot in await members.ask(jobs, AnswerCheck(answers.Ballot))
    }
    return [cast.get(seat.name) or Vote(member=seat.name, vote="absent") for seat in voters]
