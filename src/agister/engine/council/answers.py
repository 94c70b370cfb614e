"""Members' answers as the course reads them. A layer's schema may ask for more, but not less."""

from typing import Literal

from msgspec import Struct


class Answer(Struct, kw_only=True):
    acknowledgements: list[str] = []


class Planned(Struct):
    id: str
    title: str
    assignee: str
    depends_on: list[str] = []


class Steps(Answer):
    steps: list[Planned]


class Finding(Answer):
    result: str
    notes: list[str] = []
    sources: list[str] = []


class Claimed(Struct):
    text: str
    evidence: str = ""
    sources: list[str] = []


class Claims(Answer):
    claims: list[Claimed]


class Objection(Struct):
    claim: str
    text: str


class Objections(Answer):
    challenges: list[Objection]


class Reply(Struct):
    challenge: str
    answer: Literal["defend", "concede", "revise"]
    reply: str = ""
    text: str = ""

    def __post_init__(self) -> None:
        if self.answer == "revise" and not self.text.strip():
            raise ValueError("a revision needs the claim's new `text`")


class Replies(Answer):
    answers: list[Reply]


class Stance(Struct):
    claim: str
    stance: Literal["endorse", "oppose", "abstain"]


class Stances(Answer):
    stances: list[Stance]
    close: list[str] = []


class Writing(Answer):
    text: str
    sources: list[str] = []

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise ValueError("`text` is empty")


class Ballot(Answer):
    vote: Literal["sign", "amend", "block"]
    reason: str = ""
