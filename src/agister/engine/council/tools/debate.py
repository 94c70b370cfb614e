"""Tools with which members claim, challenge and answer while they work."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from agister.engine.council.citations.in_answers import check_claim
from agister.engine.council.citations.schema import Citations
from agister.engine.council.moves.additions import challenge_named, claim_named
from agister.engine.council.setup import debates
from agister.engine.council.tallies import seat_of
from agister.engine.council.tools.tool import Caller, Refused, Tool, ToolResult
from agister.record.council import Additions, Answer, Challenge, Claim

_Words = Annotated[str, Meta(max_length=4000)]
# Not while stances are taken: they are on the claims as the opening messages showed them.
_OPEN_PHASES = ("plan", "execute", "deliberate")


class MakeClaim(Struct, forbid_unknown_fields=True):
    text: Annotated[_Words, Meta(description="One sentence that can be true or false")]
    evidence: _Words = ""
    citations: Citations = []


class MakeChallenge(Struct, forbid_unknown_fields=True):
    claim: Annotated[str, Meta(description="Its id, such as C1")]
    text: _Words


class MakeAnswer(Struct, forbid_unknown_fields=True):
    challenge: Annotated[str, Meta(description="Its id, such as X1")]
    answer: Literal["defend", "concede", "revise"]
    reply: _Words = ""
    text: Annotated[_Words, Meta(description="The claim's new text, if you revise it")] = ""


async def _claim(caller: Caller, made: MakeClaim) -> ToolResult:
    council, member = caller.council, caller.member
    _require(made.text, "a claim needs a `text`")
    checked = await check_claim(caller, made)
    sent_back = caller.state.setdefault("claims sent back", set())
    if checked.faults and made.text not in sent_back:
        sent_back.add(made.text)
        again = "Correct that and claim it again; a quotation that is still not found is marked"
        raise Refused(f"a quotation was not found: {'; '.join(checked.faults)}. {again}")
    if same := next((c for c in council.claims if (c.member, c.text) == (member, made.text)), None):
        return ToolResult({"id": same.id})
    number = caller.number("claim", f"{caller.call}\n{made.text}")
    claim = Claim(
        id=f"C{number}",
        member=member,
        text=made.text,
        evidence=made.evidence,
        sources=list(dict.fromkeys(each.source for each in checked.citations if each.source)),
        stances={member: "endorse"} if seat_of(council, member) == member else {},
        citations=checked.citations,
    )
    return ToolResult({"id": claim.id}, Additions(claims=[claim], sources=checked.sources))


async def _challenge(caller: Caller, made: MakeChallenge) -> ToolResult:
    await _require_true_quotations(caller, made)
    council = caller.council
    _require(made.text, "a challenge needs a `text`")
    if (claim := claim_named(council, made.claim)) is None:
        raise Refused(f"there is no claim {made.claim!r}; `read_board` lists them")
    _require_standing(claim)
    if seat_of(council, claim.member) == seat_of(council, caller.member):
        raise Refused(f"{claim.id} is a claim of your own side; challenge only those of others")
    number = caller.number("challenge", f"{caller.call}\n{claim.id}\n{made.text}")
    challenge = Challenge(id=f"X{number}", member=caller.member, text=made.text)
    return ToolResult({"id": challenge.id}, Additions(challenges={claim.id: challenge}))


async def _answer(caller: Caller, made: MakeAnswer) -> ToolResult:
    await _require_true_quotations(caller, made)
    if (found := challenge_named(caller.council, made.challenge)) is None:
        raise Refused(f"there is no challenge {made.challenge!r}; `read_board` lists them")
    claim, challenge = found
    if caller.member not in (claim.member, seat_of(caller.council, claim.member)):
        raise Refused(f"{challenge.id} is to a claim of {claim.member}, so it is not yours")
    _require_standing(claim)
    if not challenge.open:
        raise Refused(f"{challenge.id} is closed, and needs no answer")
    answer = Answer(challenge=challenge.id, answer=made.answer, reply=made.reply)
    if made.answer == "revise":
        _require(made.text, "a revision needs the claim's new `text`")
        answer.text = None if made.text == claim.text else made.text
    return ToolResult("answered", Additions(answers=[answer]))


def _require(text: str, why: str) -> None:
    if not text.strip():
        raise Refused(why)


async def _require_true_quotations(caller: Caller, made: MakeChallenge | MakeAnswer) -> None:
    if faults := (await check_claim(caller, made)).faults:
        raise Refused(f"a quotation was not found: {'; '.join(faults)}. Correct it, or drop it")


def _require_standing(claim: Claim) -> None:
    if claim.conceded or claim.status != "contested":
        raise Refused(f"claim {claim.id} is settled")


def _is_open(caller: Caller) -> bool:
    return debates(caller.council) and caller.council.phase in _OPEN_PHASES


_CLAIM = "Put a claim before the council, which will debate it. Returns its id."
_CHALLENGE = "Say why another member's claim may be wrong. Returns the challenge's id."
_ANSWER = "Answer a challenge to your claim: defend, concede or revise it."
TOOLS = [
    Tool("claim", _CLAIM, MakeClaim, _claim, silent=True, offered=_is_open),
    Tool("challenge", _CHALLENGE, MakeChallenge, _challenge, silent=True, offered=_is_open),
    Tool("answer", _ANSWER, MakeAnswer, _answer, silent=True, offered=_is_open),
]
