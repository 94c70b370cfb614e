"""Deliberate and converge: claims, challenges, answers and stances, in bounded rounds."""

from agister.engine.council import answers as moves
from agister.engine.council.members import AnswerCheck, MemberCaller, MemberTask
from agister.engine.council.tallies import claim_status
from agister.record.council import Challenge, Claim


async def debate(members: MemberCaller) -> None:
    council, rounds = members.council, _DebateRounds(members)
    members.publish("deliberate")
    await rounds.claim()
    while council.rounds < council.guardrails.max_rounds and rounds.contested():
        council.rounds += 1
        members.publish("deliberate")
        await rounds.challenge()
        await rounds.answer()
        rounds.tally()
        members.publish("converge")
        await rounds.take_stances()
        rounds.tally()


class _DebateRounds:
    def __init__(self, members: MemberCaller) -> None:
        self._members = members
        self._council = members.council
        self._claims: dict[str, Claim] = {}
        self._challenges: dict[str, tuple[Claim, Challenge]] = {}

    def contested(self) -> list[Claim]:
        return [claim for claim in self._council.claims if claim.status == "contested"]

    def tally(self) -> None:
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
        for job, answer in await self._members.ask(jobs, AnswerCheck(moves.Claims)):
            for move in (move for move in answer.claims if move.text.strip()):
                claim = Claim(
                    id=f"C{len(self._claims) + 1}",
                    member=job.seat.name,
                    text=move.text,
                    evidence=move.evidence,
                    sources=self._members.log.number_sources(move.sources),
                    stances={job.seat.name: "endorse"},
                )
                self._claims[claim.id] = claim
                self._council.claims.append(claim)

    async def challenge(self) -> None:
        members = self._members
        ids = {
            seat.name: [claim.id for claim in self.contested() if claim.member != seat.name]
            for seat in members.debaters
        }
        jobs = self._jobs("challenge", "Check these claims", ids)
        for job, answer in await members.ask(jobs, AnswerCheck(moves.ChallengeMoves)):
            for move in answer.challenges:
                claim = self._claims.get(move.claim)
                if claim is None or claim.id not in ids[job.seat.name]:
                    members.ignore(job, f"{move.claim!r} is no standing claim of another member")
                    continue
                number = len(self._challenges) + 1
                challenge = Challenge(id=f"X{number}", member=job.seat.name, text=move.text)
                claim.challenges.append(challenge)
                self._challenges[challenge.id] = claim, challenge

    async def answer(self) -> None:
        ids: dict[str, list[str]] = {}
        for claim, challenge in self._challenges.values():
            if challenge.open and claim.status == "contested":
                ids.setdefault(claim.member, []).append(challenge.id)
        jobs = self._jobs("answer", "Answer these challenges", ids)
        for job, answer in await self._members.ask(jobs, AnswerCheck(moves.Replies)):
            revised: set[str] = set()
            for move in answer.answers:
                if move.challenge in ids[job.seat.name]:
                    _reply(*self._challenges[move.challenge], move, revised)
                else:
                    why = f"{move.challenge!r} is no open challenge to a claim of {job.seat.name}"
                    self._members.ignore(job, why)

    async def take_stances(self) -> None:
        members, contested = self._members, [claim.id for claim in self.contested()]
        ids = {seat.name: contested for seat in members.debaters}
        jobs = self._jobs("stance", "Take a stance on these claims", ids)
        for job, answer in await members.ask(jobs, AnswerCheck(moves.Stances)):
            for move in answer.stances:
                if move.claim in contested:
                    self._claims[move.claim].stances[job.seat.name] = move.stance
                elif move.claim in self._claims:
                    members.ignore(job, f"claim {move.claim} is settled")
                else:
                    members.ignore(job, f"there is no claim {move.claim!r}")
            for name in answer.close:
                _, challenge = self._challenges.get(name, (None, None))
                if challenge and challenge.member == job.seat.name:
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
        claim.text, claim.stances = move.text, {claim.member: "endorse"}
