"""Deliberate and converge: claims, challenges, answers and stances, in bounded rounds."""

from agister.engine.council import answers as moves
from agister.engine.council.members import AnswerCheck, MemberCaller, MemberTask
from agister.engine.council.rules import claim_status, number_sources
from agister.record.council import Challenge, Claim


class Debate:
    def __init__(self, floor: MemberCaller) -> None:
        self._floor = floor
        self._council = floor.council
        self._claims: dict[str, Claim] = {}
        self._challenges: dict[str, tuple[Claim, Challenge]] = {}

    async def hold(self) -> None:
        floor, council = self._floor, self._council
        floor.publish("deliberate")
        await self._claim()
        while council.rounds < council.guardrails.max_rounds and self._contested():
            council.rounds += 1
            floor.publish("deliberate")
            await self._challenge()
            await self._answer()
            self._tally()
            floor.publish("converge")
            await self._take_stances()
            self._tally()

    def _contested(self) -> list[Claim]:
        return [claim for claim in self._council.claims if claim.status == "contested"]

    def _tally(self) -> None:
        for claim in self._council.claims:
            claim.status = claim_status(claim, [seat.name for seat in self._floor.debaters])

    def _jobs(self, task: str, words: str, ids: dict[str, list[str]]) -> list[MemberTask]:
        """For each debater that has something to speak to."""
        return [
            MemberTask(
                seat, f"{task}/{self._council.rounds}", f"{words}: {', '.join(ids[seat.name])}"
            )
            for seat in self._floor.debaters
            if ids.get(seat.name)
        ]

    async def _claim(self) -> None:
        jobs = [MemberTask(seat, "claim") for seat in self._floor.debaters]
        for job, answer in await self._floor.ask(jobs, AnswerCheck(moves.Claims)):
            for move in (move for move in answer.claims if move.text.strip()):
                claim = Claim(
                    id=f"C{len(self._claims) + 1}",
                    member=job.seat.name,
                    text=move.text,
                    evidence=move.evidence,
                    sources=number_sources(self._council.sources, move.sources),
                    stances={job.seat.name: "endorse"},
                )
                self._claims[claim.id] = claim
                self._council.claims.append(claim)

    async def _challenge(self) -> None:
        floor = self._floor
        ids = {
            seat.name: [claim.id for claim in self._contested() if claim.member != seat.name]
            for seat in floor.debaters
        }
        jobs = self._jobs("challenge", "Check these claims", ids)
        for job, answer in await floor.ask(jobs, AnswerCheck(moves.Objections)):
            for move in answer.challenges:
                claim = self._claims.get(move.claim)
                if claim is None or claim.id not in ids[job.seat.name]:
                    floor.ignore(job, f"{move.claim!r} is no standing claim of another member")
                    continue
                number = len(self._challenges) + 1
                challenge = Challenge(id=f"X{number}", member=job.seat.name, text=move.text)
                claim.challenges.append(challenge)
                self._challenges[challenge.id] = claim, challenge

    async def _answer(self) -> None:
        ids: dict[str, list[str]] = {}
        for claim, challenge in self._challenges.values():
            if challenge.open and claim.status == "contested":
                ids.setdefault(claim.member, []).append(challenge.id)
        jobs = self._jobs("answer", "Answer these challenges", ids)
        for job, answer in await self._floor.ask(jobs, AnswerCheck(moves.Replies)):
            revised: set[str] = set()
            for move in answer.answers:
                if move.challenge in ids[job.seat.name]:
                    _reply(*self._challenges[move.challenge], move, revised)
                else:
                    said = f"{move.challenge!r} is no open challenge to a claim of {job.seat.name}"
                    self._floor.ignore(job, said)

    async def _take_stances(self) -> None:
        floor, contested = self._floor, [claim.id for claim in self._contested()]
        ids = {seat.name: contested for seat in floor.debaters}
        jobs = self._jobs("stance", "Take a stance on these claims", ids)
        for job, answer in await floor.ask(jobs, AnswerCheck(moves.Stances)):
            for move in answer.stances:
                if move.claim in contested:
                    self._claims[move.claim].stances[job.seat.name] = move.stance
                elif move.claim in self._claims:
                    floor.ignore(job, f"claim {move.claim} is settled")
                else:
                    floor.ignore(job, f"there is no claim {move.claim!r}")
            for name in answer.close:
                found = self._challenges.get(name)
                if found and found[1].member == job.seat.name:
                    found[1].open = False
                else:
                    floor.ignore(job, f"{name!r} is no challenge that {job.seat.name} made")


def _reply(claim: Claim, challenge: Challenge, move: moves.Reply, revised: set[str]) -> None:
    """Of several revisions in one answer the last stands, and nobody has seen the others."""
    challenge.answer, challenge.reply = move.answer, move.reply
    claim.conceded |= move.answer == "concede"
    if move.answer == "revise" and move.text != claim.text:
        claim.earlier_texts += [] if claim.id in revised else [claim.text]
        revised.add(claim.id)
        claim.text, claim.stances = move.text, {claim.member: "endorse"}
