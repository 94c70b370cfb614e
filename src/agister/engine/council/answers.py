"""The fields that Agister reads in members' answers. A layer's schema may only add to them."""

from typing import Literal

from msgspec import Struct

from agister.engine.council.citations.schema import Cited


class MemberAnswer(Struct, kw_only=True):
    acknowledgements: list[str] = []
    citations: list[Cited] = []


class PlannedTask(Struct):
    id: str
    title: str
    assignee: str
    depends_on: list[str] = []


class Steps(MemberAnswer):
    steps: list[PlannedTask]


class TaskResult(MemberAnswer):
    result: str
    notes: list[str] = []
    sources: list[str] = []


class Claimed(Struct):
    text: str
    evidence: str = ""
    sources: list[str] = []
    citations: list[Cited] = []


class Claims(MemberAnswer):
    claims: list[Claimed]


class ChallengeMove(Struct):
    claim: str
    text: str


class ChallengeMoves(MemberAnswer):
    challenges: list[ChallengeMove]


class Reply(Struct):
    challenge: str
    answer: Literal["defend", "concede", "revise"]
    reply: str = ""
    text: str = ""

    def __post_init__(self) -> None:
        if self.answer == "revise" and not self.text.strip():
            raise ValueError("a revision needs the claim's new `text`")


class Replies(MemberAnswer):
    answers: list[Reply]


class Stance(Struct):
    claim: str
    stance: Literal["endorse", "oppose", "abstain"]


class Stances(MemberAnswer):
    stances: list[Stance]
    close: list[str] = []


class Writing(MemberAnswer):
    text: str
    sources: list[str] = []

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise ValueError("`text` is empty")


class Ballot(MemberAnswer):
    vote: Literal["sign", "amend", "block"]
    reason: str = ""
