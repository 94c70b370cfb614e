"""Put what moves add on a council, so that the order in which they arrive makes no difference.

Calls that ran together are put back one by one, so a challenge may come before its claim.
"""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

from agister.record.council import Answer, Challenge, Claim, Council, Move, Source

_NAMES = {"notes": None, "tasks": "id", "helpers": "name", "datasets": "id", "memories": None}


def number_in(id: str) -> int:
    return int(id[1:])


def claim_named(council: Council, id: str) -> Claim | None:
    return next((claim for claim in council.claims if claim.id == id), None)


def challenge_named(council: Council, id: str) -> tuple[Claim, Challenge] | None:
    pairs = ((claim, each) for claim in council.claims for each in claim.challenges)
    return next((pair for pair in pairs if pair[1].id == id), None)


def author_stance(claim: Claim) -> dict[str, str]:
    """Return the stances on a claim that was just revised. A helper's claim has none."""
    return {claim.member: "endorse"} if claim.member in claim.stances else {}


def add_source(council: Council, source: Source) -> None:
    """List a source. One that was read takes the place of one that was only named."""
    for at, known in enumerate(council.sources):
        if known.number == source.number:
            council.sources[at] = known if known.digest else source
            return
    insort(council.sources, source, key=lambda each: each.number)


def add_claim(council: Council, claim: Claim) -> None:
    if claim_named(council, claim.id) is None:
        insort(council.claims, claim, key=lambda each: number_in(each.id))


def add_challenge(claim: Claim, challenge: Challenge) -> None:
    if all(known.id != challenge.id for known in claim.challenges):
        insort(claim.challenges, challenge, key=lambda each: number_in(each.id))


class Applier:
    def __init__(self, council: Council) -> None:
        self._council = council
        self._waiting: list[Callable[[], bool]] = []  # each tells whether it found its target
        self._recent: dict[str, list[int]] = defaultdict(list)  # moves' numbers, by what they grew

    def settle(self) -> None:
        """Note that no call is at work, so whatever comes next goes after all that is there."""
        self._recent.clear()
        self._waiting.clear()  # their targets went with a call that was not reused

    def apply(self, move: Move) -> None:
        adds, council = deepcopy(move.adds), self._council
        for source in adds.sources:
            add_source(council, source)
        for claim in adds.claims:
            add_claim(council, claim)
        for name, key in _NAMES.items():
            entries = getattr(council, name)
            for entry in getattr(adds, name):
                if key is None or all(getattr(e, key) != getattr(entry, key) for e in entries):
                    self._insert(name, entries, entry, move.number)
        self._waiting += [partial(self._challenge, *pair) for pair in adds.challenges.items()]
        self._waiting += [partial(self._answer, each, move.number) for each in adds.answers]
        for _ in ("challenges", "answers to those"):
            self._waiting = [attempt for attempt in self._waiting if not attempt()]

    def _insert(self, name: str, entries: list[Any], entry: Any, number: int) -> None:
        entries.insert(len(entries) - self._later(name, number), entry)

    def _later(self, name: str, number: int) -> int:
        """Count the later moves that have added to the same thing."""
        self._recent[name].append(number)
        return sum(other > number for other in self._recent[name])

    def _challenge(self, claim_id: str, challenge: Challenge) -> bool:
        if claim := claim_named(self._council, claim_id):
            add_challenge(claim, challenge)
        return claim is not None

    def _answer(self, answer: Answer, number: int) -> bool:
        if (found := challenge_named(self._council, answer.challenge)) is None:
            return False
        claim, challenge = found
        if not self._later(challenge.id, number):
            challenge.answer, challenge.reply = answer.answer, answer.reply
        claim.conceded |= answer.answer == "concede"
        if answer.text:
            texts = [*claim.earlier_texts, claim.text]
            self._insert(claim.id, texts, answer.text, number)
            *claim.earlier_texts, claim.text = texts
            claim.stances = author_stance(claim)
        return True
