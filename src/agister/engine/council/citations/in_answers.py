"""The citations in a member's answer: check them, send false ones back, and keep the results.

Each check is a move, so a resume or a reuse has the same results, whatever a file holds by then.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct, structs

from agister.engine.council.citations.check import Checked, check_citations, faults_of
from agister.engine.council.citations.prose import Quoted, quoted_in
from agister.engine.council.moves.log import MoveLog
from agister.engine.council.tools.tool import Caller, Tool, ToolResult
from agister.record.citations import citations_at
from agister.record.council import Additions, Citation, Claim, Council, Source
from agister.runtimes.coerce import as_dict

MAX_RETURNS = 2
_SENT_BACK = (
    "Code did not find these quotations of yours:\n\n{faults}\n\n"
    "Copy each again exactly as its source has it, with nothing left out. If the source does not "
    "say that, drop the quotation and whatever rests on it. One that stays is marked as not found "
    "wherever it is shown."
)
_PROSE = ("text", "result", "evidence", "reply")
_PARTS = ("sections", "answers", "challenges")  # whose entries have prose too
_Results = list[Citation | None]


class _Check(Struct):
    citations: list[Quoted]
    attempt: int  # a source may have been read, or a file written, since the last one


async def _check_quoted(caller: Caller, quoted: list[Quoted]) -> tuple[_Results, list[Source]]:
    """Prose may quote a listed source that a member read with its own tools. That has no result."""
    listed = {source.number for source in caller.council.sources}
    results: _Results = []
    checked = await check_citations(caller, quoted)
    pairs = list(zip(quoted, checked.citations, strict=True))
    others = list(dict.fromkeys(x for q, c in pairs if not c.found for x in q.alternatives()))
    again = await check_citations(caller, others)
    second = dict(zip(others, again.citations, strict=True))
    for each, first in pairs:
        tried = [first, *(() if first.found else map(second.__getitem__, each.alternatives()))]
        unread = listed.intersection((each.source, *each.or_in)) - {c.source for c in tried}
        is_excused = each.in_prose and unread
        results.append(next((c for c in tried if c.found), None if is_excused else first))
    return results, checked.sources


async def _check(caller: Caller, asked: _Check) -> ToolResult:
    results, sources = await _check_quoted(caller, asked.citations)
    return ToolResult(results, Additions(sources=sources))


async def check_claim(caller: Caller, claim: Struct) -> Checked:
    """Check what a claim lists and what its prose quotes. Do this inside a move."""
    results, sources = await _check_quoted(caller, _cited_in(msgspec.to_builtins(claim)))
    return Checked(list(filter(None, results)), sources)


CHECK = Tool("check_citations", "Check the citations of an answer.", _Check, _check)


def _cited_in(part: Any) -> list[Quoted]:
    """List the citations of an answer or of a claim, with those that only its prose makes."""
    fields = as_dict(part)
    listed = msgspec.convert(fields.get("citations") or [], list[Quoted])
    lists = (entries for name in _PARTS if isinstance(entries := fields.get(name), list))
    holders = [fields, *(as_dict(entry) for entries in lists for entry in entries)]
    texts = (text for each in holders for name in _PROSE if isinstance(text := each.get(name), str))
    same = {structs.replace(each, in_prose=True) for each in listed}
    in_prose = (each for text in texts for each in quoted_in(text) if each not in same)
    return list(dict.fromkeys([*listed, *in_prose]))


def all_cited(output: Any) -> list[Quoted]:
    claims = as_dict(output).get("claims")
    parts = [output, *(claims if isinstance(claims, list) else ())]
    return list(dict.fromkeys(each for part in parts for each in _cited_in(part)))


async def _checked(caller: Caller, cited: list[Quoted], attempt: int) -> list[Citation]:
    result = await caller.make(CHECK, msgspec.to_builtins(_Check(cited, attempt)))
    return msgspec.convert(list(filter(None, result)), list[Citation])


async def send_back(caller: Caller, output: Any) -> str | None:
    """Check an answer's citations, and ask for another answer if one is false."""
    if not (cited := all_cited(output)):
        return None
    attempt = caller.state["checks"] = caller.state.get("checks", 0) + 1
    faults = faults_of(await _checked(caller, cited, attempt))
    # A member that gives the same false quotations again would not mend them a third time.
    returned: list[list[str]] = caller.state.setdefault("returned", [])
    if not faults or faults in returned or len(returned) == MAX_RETURNS:
        return None
    returned.append(faults)
    return _SENT_BACK.format(faults="\n".join(f"- {fault}" for fault in faults))


def _results(log: MoveLog, call: str, cited: Sequence[Quoted]) -> list[Citation] | None:
    """Look up the call's latest result for each citation. None if one was never checked."""
    known: dict[Quoted, Citation | None] = {}
    for move in log.made:
        if move.call == call and move.tool == CHECK.name:
            asked = msgspec.convert(move.arguments, _Check).citations
            results = msgspec.convert(move.result, list[Citation | None])
            known |= zip(asked, results, strict=True)
    stored = msgspec.convert(log.as_stored(cited), list[Quoted])
    return list(filter(None, map(known.get, stored))) if known.keys() >= set(stored) else None


async def keep_citations(caller: Caller, output: Any) -> None:
    """Put the citations of a call's last answer on the council's record, but not its claims'."""
    log, council = caller.members.log, caller.council
    if _results(log, caller.call, cited := all_cited(output)) is None:
        await _checked(caller, cited, 0)  # the call had run out of follow-up turns
    council.citations += _results(log, caller.call, _cited_in(output)) or []
    tasks = list(dict.fromkeys(_task_of(council, each) for each in council.citations))
    # In an order that does not depend on which call was quicker.
    council.citations.sort(key=lambda each: (tasks.index(_task_of(council, each)), each.step))


def _task_of(council: Council, citation: Citation) -> str:
    return (citation.step or "").removeprefix(f"{council.step}/").partition("/")[0]


def cite_claim(log: MoveLog, call: str, claim: Claim, claimed: Struct) -> None:
    """Give a claim the checked citations of the entry that made it, in that call's answer."""
    cited = _cited_in(msgspec.to_builtins(claimed))
    claim.citations = _results(log, call, cited) or []
    numbers = (each.source for each in claim.citations if each.source)
    claim.sources = list(dict.fromkeys([*claim.sources, *numbers]))


def cite_revision(council: Council, call: str, claim: Claim) -> None:
    """Give a claim the citations in that call's answer that its new text quotes."""
    quoted = {each.quotation.casefold() for each in quoted_in(claim.text)}
    cited = (each for each in citations_at(council, call) if each.quotation.casefold() in quoted)
    claim.citations = [*claim.citations, *(c for c in cited if c not in claim.citations)]
