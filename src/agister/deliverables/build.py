"""Build the deliverable: the last draft, and an account of the council from its record."""

from collections.abc import Iterator

from agister.deliverables import citations
from agister.deliverables.datasets import with_figures
from agister.deliverables.marks import marked
from agister.deliverables.parse_markdown import ACCOUNT, blocks_of
from agister.deliverables.report_account import report_account, score_line
from agister.deliverables.tree import (
    Block,
    DocumentTree,
    Heading,
    Items,
    Paragraph,
    SigningStatus,
    Table,
    plain,
    quoted,
)
from agister.record.council import Challenge, Claim, Council, Draft, Member

UNFINISHED = "Unfinished draft, not agreed"
_NO_MODEL = {"scripted": "scripted, not a model", "command": "a command"}
_ANSWERS = {"defend": "defended it", "concede": "conceded", "revise": "revised it"}
_STANCES = {"endorse": "Endorsed by", "oppose": "Opposed by", "abstain": "Abstained:"}


def document_of(council: Council) -> DocumentTree:
    is_finished = council.signed is not None
    title = plain(("" if is_finished else "Unfinished draft: ") + council.topic.strip())
    authors = ", ".join(f"{member.name} ({_runtime(member)})" for member in council.members)
    text = blocks_of(council.drafts[-1].text) if council.drafts else []
    text = marked(text, council)
    if council.datasets or council.report:
        text = with_figures(text, council.datasets)
    blocks = [
        Heading(1, [title]),
        Paragraph([plain(f"By {authors}", italic=True)]),
        _verdict(council),
        _heading(2, "Conclusion" if is_finished else UNFINISHED),
        *(text or [_line("No text was written.")]),
        _heading(2, ACCOUNT),
        _line("Agister wrote this section from the run's record. Quoted words are the members'."),
        *_seats(council),
        *_claims(council),
        *report_account(council.report),
        *(block for draft in council.drafts for block in _draft(draft)),
        *_inherited(council),
        *citations.sources(council),
    ]
    return DocumentTree(title.text, blocks, "" if is_finished else UNFINISHED)


def _heading(level: int, text: str) -> Heading:
    return Heading(level, [plain(text)])


def _line(text: str) -> Paragraph:
    return Paragraph([plain(text)])


def _quotation(lead: str, text: str | None) -> Paragraph:
    return Paragraph([plain(f"{lead}: "), *quoted(text)]) if text else _line(f"{lead}.")


def _runtime(member: Member) -> str:
    """Describe a member's runtime, or each of them if it fell back to another."""
    return "; also ".join(_NO_MODEL.get(name, name) for name in member.runtime.split(", "))


def _verdict(council: Council) -> SigningStatus:
    if council.signed is None:
        word, rest = (
            "Unsigned.",
            "The council has not finished. This is its last draft, not agreed.",
        )
    elif council.signed:
        word, rest = "Signed.", ""
    else:
        word, rest = "Unsigned.", "The council did not agree to this text."
    if council.drafts and (votes := council.drafts[-1].votes):
        signers = [vote.member for vote in votes if vote.vote == "sign"]
        names = f" ({', '.join(signers)})" if signers else ""
        rest += f" {len(signers)} of {len(votes)} signed draft {council.drafts[-1].number}{names}."
        if blockers := [vote.member for vote in votes if vote.vote == "block"]:
            how = "Against it, and outvoted:" if council.signed else "Blocked by"
            rest += f" {how} {', '.join(blockers)}."
    if absent := [member.name for member in council.members if member.absences]:
        rest += f" Absent at some steps: {', '.join(absent)}."
    rest += score_line(council)
    rest += citations.summary(council)
    return SigningStatus(bool(council.signed), [plain(word, bold=True), plain(f" {rest.strip()}")])


def _seats(council: Council) -> Iterator[Block]:
    yield _heading(3, "Members")
    rows = [("Member", "Role", "Agent", "Runtime")]
    rows += [(m.name, m.role, m.agent, _runtime(m)) for m in council.members]
    yield Table([[[plain(cell)] for cell in row] for row in rows])
    facts = [f"Mode: {council.mode}. Chair: {council.chair}."]
    if council.devils_advocate:
        facts.append(f"Devil's advocate, drawn by lot: {council.devils_advocate}.")
    if council.rounds:
        facts.append(f"Rounds of debate: {council.rounds}.")
    else:
        facts.append("No claim was made." if council.devils_advocate else "There was no debate.")
    for member in council.members:
        if council.rounds and not member.debates:
            facts.append(f"{member.name} did not debate.")
        if member.absences:
            steps = ", ".join(member.absences)
            facts.append(f"{member.name} was absent, with no usable answer, at {steps}.")
    yield Items([[_line(fact)] for fact in facts])


def _claims(council: Council) -> Iterator[Block]:
    debaters = [member.name for member in council.members if member.debates]
    for status in ("agreed", "contested", "rejected"):
        if claims := [claim for claim in council.claims if claim.status == status]:
            yield _heading(3, f"{status.capitalize()} claims")
            yield Items([_claim(claim, debaters) for claim in claims])


def _claim(claim: Claim, debaters: list[str]) -> list[Block]:
    cited = "".join(f" [{number}]" for number in claim.sources)
    lead = [plain(claim.id, bold=True), plain(f" by {claim.member}: ")]
    lines = [_quotation("Evidence", claim.evidence)] if claim.evidence else []
    lines += map(citations.citation_line, claim.citations)
    lines += [_quotation("Revised from", text) for text in claim.earlier_texts]
    lines += [_challenge(challenge, claim.member) for challenge in claim.challenges]
    outcome = f"Conceded by {claim.member}." if claim.conceded else _sides(claim, debaters)
    lines.append(_line(outcome))
    said = [*quoted(claim.text), plain(cited), *citations.claim_mark(claim.citations)]
    return [Paragraph([*lead, *said]), Items([[x] for x in lines])]


def _challenge(challenge: Challenge, author: str) -> Paragraph:
    state = "still open" if challenge.open else "closed"
    asked = _quotation(f"Challenged by {challenge.member} ({state})", challenge.text)
    response = _ANSWERS.get(challenge.answer or "", "did not answer")
    answer = _quotation(f" {author} {response}", challenge.reply)
    return Paragraph([*asked.spans, *answer.spans])


def _sides(claim: Claim, debaters: list[str]) -> str:
    sides: dict[str, list[str]] = {lead: [] for lead in (*_STANCES.values(), "No stance:")}
    for name in debaters:
        sides[_STANCES.get(claim.stances.get(name, ""), "No stance:")].append(name)
    return " ".join(f"{lead} {', '.join(names)}." for lead, names in sides.items() if names)


def _draft(draft: Draft) -> Iterator[Block]:
    yield _heading(3, f"Draft {draft.number}: {'signed' if draft.signed else 'not signed'}")
    by = f"Written by {draft.writer}." if draft.writer else "Put together by code, with no writer."
    yield _line(by if draft.votes else f"{by} No vote was taken.")
    if draft.votes:
        header = [[plain(word)] for word in ("Member", "Vote", "Reason")]
        rows = [
            [[plain(vote.member)], [plain(vote.vote)], quoted(vote.reason) if vote.reason else []]
            for vote in draft.votes
        ]
        columns = 3 if any(vote.reason for vote in draft.votes) else 2
        yield Table([row[:columns] for row in (header, *rows)])


def _inherited(council: Council) -> Iterator[Block]:
    if notes := [note for note in council.notes if note.earlier_run]:
        yield _heading(3, "Notes inherited from earlier runs")
        yield Items([[_quotation(f"{n.member}, in run {n.earlier_run}", n.text)] for n in notes])
