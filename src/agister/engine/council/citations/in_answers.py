"""The citations in a member's answer: check them, send false ones back, and keep the results.

Each check is a move, so a resume or a reuse has the same results, whatever a file holds by then.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct, structs

from agister.engine.council.citations.check import check_citations, faults_of
from agister.engine.council.citations.quotations import MAX_CHARACTERS, length_problem
from agister.engine.council.citations.schema import Cited
from agister.engine.council.moves.log import MoveLog
from agister.engine.council.tools.tool import Caller, Tool, ToolResult
from agister.record.council import Additions, Citation, Claim, Council
from agister.runtimes.coerce import as_dict

MAX_RETURNS = 2
_SENT_BACK = (
    "Code did not find these quotations of yours:\n\n{faults}\n\n"
    "Copy each again exactly as its source has it, with nothing left out. If the source does not "
    "say that, drop the quotation and whatever rests on it. One that stays is marked as not found "
    "wherever it is shown."
)
_PROSE = ("text", "result", "evidence")
# Words in quotation marks, and then the number of one source.
_IN_PROSE = re.compile(
    rf'[“"](?!\s)([^“”"]{{1,{MAX_CHARACTERS}}})[”"][.,]? ?\[([0-9]{{1,4}})\](?![(\[])'
)
_OMISSION = re.compile(r"…|\.\.\.|\[[^\]]*\]|\n\s*>")
_FEWEST_WORDS = 4  # fewer, in quotation marks, are more often a term than a passage


class _Quoted(Cited, frozen=True, kw_only=True):
    in_prose: bool = False


class _Check(Struct):
    citations: list[_Quoted]
    attempt: int  # a source may have been read, or a file written, since the last one


async def _check(caller: Caller, asked: _Check) -> ToolResult:
    checked = await check_citations(caller, asked.citations)
    # Prose may quote what a member read with its own tools. That source is shown as unchecked.
    results = [
        None if quoted.in_prose and citation.source is None else citation
        for quoted, citation in zip(asked.citations, checked.citations, strict=True)
    ]
    return ToolResult(results, Additions(sources=checked.sources))


CHECK = Tool("check_citations", "Check the citations of an answer.", _Check, _check)


def _cited_in(part: Any) -> list[_Quoted]:
    """List the citations of an answer or of a claim, with those that only its prose makes."""
    fields = as_dict(part)
    listed = msgspec.convert(fields.get("citations") or [], list[_Quoted])
    texts = (text for name in _PROSE if isinstance(text := fields.get(name), str))
    same = {structs.replace(each, in_prose=True) for each in listed}
    in_prose = (each for text in texts for each in _quoted_in(text) if each not in same)
    return list(dict.fromkeys([*listed, *in_prose]))


def _quoted_in(text: str) -> Iterator[_Quoted]:
    for words, number in _IN_PROSE.findall(text):
        for piece in (piece.strip(" \n.,;:") for piece in _OMISSION.split(words)):
            if len(piece.split()) >= _FEWEST_WORDS and not length_problem(piece):
                yield _Quoted(source=int(number), quotation=piece, in_prose=True)


def _all_cited(output: Any) -> list[_Quoted]:
    claims = as_dict(output).get("claims")
    parts = [output, *(claims if isinstance(claims, list) else ())]
    return list(dict.fromkeys(each for part in parts for each in _cited_in(part)))


async def _checked(caller: Caller, cited: list[_Quoted], attempt: int) -> list[Citation]:
    result = await caller.make(CHECK, msgspec.to_builtins(_Check(cited, attempt)))
    return msgspec.convert(list(filter(None, result)), list[Citation])


async def send_back(caller: Caller, output: Any) -> str | None:
    """Check an answer's citations, and ask for another answer if one is false."""
    if not (cited := _all_cited(output)):
        return None
    attempt = caller.state["checks"] = caller.state.get("checks", 0) + 1
    faults = faults_of(await _checked(caller, cited, attempt))
    # A member that gives the same false quotations again would not mend them a third time.
    returned: list[list[str]] = caller.state.setdefault("returned", [])
    if not faults or faults in returned or len(returned) == MAX_RETURNS:
        return None
    returned.append(faults)
    return _SENT_BACK.format(faults="\n".join(f"- {fault}" for fault in faults))


def _results(log: MoveLog, call: str, cited: Sequence[_Quoted]) -> list[Citation] | None:
    """Look up the call's latest result for each citation. None if one was never checked."""
    known: dict[_Quoted, Citation | None] = {}
    for move in log.made:
        if move.call == call and move.tool == CHECK.name:
            asked = msgspec.convert(move.arguments, _Check).citations
            results = msgspec.convert(move.result, list[Citation | None])
            known |= zip(asked, results, strict=True)
    stored = msgspec.convert(log.as_stored(cited), list[_Quoted])
    return list(filter(None, map(known.get, stored))) if known.keys() >= set(stored) else None


async def keep_citations(caller: Caller, output: Any) -> None:
    """Put the citations of a call's last answer on the council's record, but not its claims'."""
    log, council = caller.members.log, caller.council
    if _results(log, caller.call, cited := _all_cited(output)) is None:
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
