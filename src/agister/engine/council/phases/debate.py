"""Deliberate and converge: claims, challenges, answers and stances, in bounded rounds."""

from collections.abc import Sequence

from agister.engine.council import answers as moves
from agister.engine.council.citations.in_answers import cite_claim, cite_revision
from agister.engine.council.member_tasks import AnswerCheck, MemberTask
from agister.engine.council.members import MemberCaller
from agister.engine.council.moves.additions import (
    add_challenge,
    add_claim,
    author_stance,
    challenge_named,
    claim_named,
    number_in,
)
from agister.engine.council.phases.work import ask_with_steps, execute_added
from agister.engine.council.tallies import claim_status, seat_of
from agister.record.council import Challenge, Claim


async def debate(members: MemberCaller) -> None:
    council, rounds = members.council, _DebateRounds(members)
    members.publish("deliberate")
    await rounds.claim()
    await rounds.take_stock()
    while council.rounds < council.guardrails.max_rounds and rounds.contested():
        council.rounds += 1
        members.publish("deliberate")
        await rounds.challenge()
        await rounds.take_stock()
        await rounds.answer()
        await rounds.take_stock()
        members.publish("converge")
        await rounds.take_stances()
        await rounds.take_stock()


class _DebateRounds:
    def __init__(self, members: MemberCaller) -> None:
        self._members = members
        self._council = members.council
        self._judged: set[str] = set()  # the challenges whose answers have had a round of stances

    def contested(self) -> list[Claim]:
        return [claim for claim in self._council.claims if claim.status == "contested"]

    async def take_stock(self) -> None:
        """Tally the claims, and execute the added steps that have had to wait."""
        self._tally()
        await execute_added(self._members)
        self._tally()

    def _seat(self, name: str) -> str:
        return seat_of(self._council, name)

    def _repeats(self, job: MemberTask, text: str, among: Sequence[Claim | Challenge]) -> bool:
        """Tell whether an answer only repeats what its member has said, perhaps in a move."""
        said = ((each.member, each.text) for each in among)
        return self._council.procedure > 1 and (job.seat.name, text) in said

    def _number(self, kind: str, job: MemberTask, place: int) -> int:
        return self._members.log.number(kind, f"{place} in {self._members.name_of(job)}")

    def _tally(self) -> None:
        for claim in self._council.claims:
            claim.status = claim_status(claim, [seat.name for seat in self._members.debaters])

    def _jobs(self, task: str, instruction: str, ids: dict[str, list[str]]) -> list[MemberTask]:
        """Make a task for each debater that has ids to respond to."""
        path = f"{task}/{self._council.rounds}"
        return [
            MemberTask(seat, path, f"{instruction}: {', '.join(ids[seat.name])}")
            for seat in self._members.debaters
            if ids.get(seat.name)
        ]

    async def claim(self) -> None:
        jobs = [MemberTask(seat, "claim") for seat in self._members.debaters]
        for job, answer in await ask_with_steps(self._members, jobs, AnswerCheck(moves.Claims)):
            for place, move in enumerate(answer.claims):
                if not move.text.strip() or self._repeats(job, move.text, self._council.claims):
                    continue
                claim = Claim(
                    id=f"C{self._number('claim', job, place)}",
                    member=job.seat.name,
                    text=move.text,
                    evidence=move.evidence,
                    sources=self._members.log.number_sources(move.sources),
                    stances={job.seat.name: "endorse"},
                )
                cite_claim(self._members.log, self._members.name_of(job), claim, move)
                add_claim(self._council, claim)

    async def challenge(self) -> None:
        members = self._members
        ids = {
            seat.name: [c.id for c in self.contested() if self._seat(c.member) != seat.name]
            for seat in members.debaters
        }
        jobs = self._jobs("challenge", "Check these claims", ids)
        for job, answer in await ask_with_steps(members, jobs, AnswerCheck(moves.ChallengeMoves)):
            for place, move in enumerate(answer.challenges):
                claim = claim_named(self._council, move.claim)
                is_standing = claim is not None and claim.status == "contested"
                if not (claim and is_standing) or self._seat(claim.member) == job.seat.name:
                    members.ignore(job, f"{move.claim!r} is no standing claim of another member")
                    continue
                if not self._repeats(job, move.text, [x for x in claim.challenges if x.open]):
                    id = f"X{self._number('challenge', job, place)}"
                    add_challenge(claim, Challenge(id=id, member=job.seat.name, text=move.text))

    async def answer(self) -> None:
        ids: dict[str, list[str]] = {}
        pairs = ((claim, each) for claim in self.contested() for each in claim.challenges)
        for claim, challenge in sorted(pairs, key=lambda pair: number_in(pair[1].id)):
            if challenge.open and (challenge.answer is None or challenge.id in self._judged):
                ids.setdefault(self._seat(claim.member), []).append(challenge.id)
        jobs = self._jobs("answer", "Answer these challenges", ids)
        for job, answer in await ask_with_steps(self._members, jobs, AnswerCheck(moves.Replies)):
            revised: set[str] = set()
            for move in answer.answers:
                found = challenge_named(self._council, move.challenge)
                if found and move.challenge in ids[job.seat.name]:
                    _reply(*found, move, revised)
                    cite_revision(self._council, self._members.name_of(job), found[0])
                else:
                    why = f"{move.challenge!r} is no open challenge to a claim of {job.seat.name}"
                    self._members.ignore(job, why)

    async def take_stances(self) -> None:
        members, contested = self._members, [claim.id for claim in self.contested()]
        self._judged |= {each.id for claim in self.contested() for each in claim.challenges}
        ids = {seat.name: contested for seat in members.debaters}
        jobs = self._jobs("stance", "Take a stance on these claims", ids)
        for job, answer in await ask_with_steps(members, jobs, AnswerCheck(moves.Stances)):
            for move in answer.stances:
                claim = claim_named(self._council, move.claim)
                if claim and claim.id in contested:
                    claim.stances[job.seat.name] = move.stance
                elif claim:
                    members.ignore(job, f"claim {move.claim} is settled")
                else:
                    members.ignore(job, f"there is no claim {move.claim!r}")
            for name in answer.close:
                _, challenge = challenge_named(self._council, name) or (None, None)
                if challenge and self._seat(challenge.member) == job.seat.name:
                    challenge.open = False
                else:
                    members.ignore(job, f"{name!r} is no challenge that {job.seat.name} made")


def _reply(claim: Claim, challenge: Challenge, move: moves.Reply, revised: set[str]) -> None:
    """Apply a reply. Of several revisions in one answer, only the last is kept."""
    challenge.answer, challenge.reply = move.answer, move.reply
    claim.conceded |= move.answer == "concede"
    if move.answer == "revise" and move.text != claim.text:
        if claim.id not in revised:
            claim.earlier_texts.append(claim.text)
        revised.add(claim.id)
        claim.text, claim.stances = move.text, author_stance(claim)
