"""What a test needs to replay a council: its generated settings, and its members' moves."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from agister.common.errors import AgisterError
from agister.deliverables.formats import deliverable
from agister.engine.council.moves.earlier import Earlier
from agister.engine.overrides import CouncilMoves
from agister.plan.council_tools import KNOWLEDGE, NETWORK, READING
from agister.record.council import Move
from agister.record.events import CouncilNumbered
from agister.record.model import Record
from agister.record.redact import scrubber_of
from agister.record.request import Request
from agister.record.run_folder import RunFolder
from agister.settings.formats.test import RecordedCouncil

Json = dict[str, Any]
# The guardrails that decide which calls are made.
_COUNTS = ("max_calls", "max_rounds", "max_revisions", "max_review_rounds", "pass_score")
_ONLY_FOR_THE_MEMBER = (*READING, *KNOWLEDGE, *NETWORK)  # no code reads their results


def generated_settings(record: Record, request: Request) -> Json:
    """Return the documents that `agister council` generated, with the run's own guardrails."""
    if not record.councils:
        return {}
    documents = {path: json.loads(text) for path, text in request.documents.items()}
    given = request.guardrails
    guardrails = {name: given[name] for name in _COUNTS if name in given}
    if "debate" in given:
        guardrails["debate"] = {"enabled": given["debate"]}
    own: dict[str, Any] = {name: given[name] for name in ("report", "depth") if name in given}
    if own := own | ({"guardrails": guardrails} if guardrails else {}):
        saved = (f"councils/{c.name}.yaml" for c in record.councils if c.name and not c.parent)
        for path in [*saved, *(path for path in documents if path.startswith("councils/"))]:
            documents[path] = documents.get(path, {}) | own
    return documents


def recorded_councils(stored: RunFolder) -> Iterator[tuple[str, Json]]:
    """Yield the step of each council whose members made moves, with its entry for the test."""
    for council in stored.record.councils:
        earlier = Earlier([stored], council.step)
        made = sorted(
            (each for of_call in earlier.moves.values() for each in of_call),
            key=lambda each: each.move.number,
        )
        if not made:
            continue
        texts = {name: data.decode() for each in made for name, data in each.files().items()}
        numbers = [(n.kind, n.identity, n.number) for n in earlier.numbers.values() if n.by_move]
        entry = RecordedCouncil(
            moves=[_as_json(each.move) for each in made],
            numbers={f"{kind} {identity}": number for kind, identity, number in numbers},
            texts=texts,
        )
        yield council.step, msgspec.to_builtins(entry)


def _as_json(move: Move) -> Json:
    fields = msgspec.to_builtins(move)
    if move.tool in _ONLY_FOR_THE_MEMBER:
        del fields["result"]
    return {name: value for name, value in fields.items() if value is not None}


def council_moves(step: str, entry: RecordedCouncil) -> CouncilMoves:
    """Read a test's entry back. Raises AgisterError if it is not as `--from` writes it."""
    fix = "write the test again with --from"
    try:
        moves = msgspec.convert(entry.moves, list[Move])
    except msgspec.ValidationError as error:
        raise AgisterError(f"councils: a move of {step} is not valid ({error})", fix) from None
    for path in filter(None, (source.text for move in moves for source in move.adds.sources)):
        if path not in {f"artifacts/{name}" for name in entry.texts}:
            raise AgisterError(f"councils: {step} has no text for {path}", fix)
    keys = ((key.partition(" "), number) for key, number in entry.numbers.items())
    numbers = [CouncilNumbered(kind, identity, n, True) for (kind, _, identity), n in keys]
    return CouncilMoves(moves, numbers, {name: text.encode() for name, text in entry.texts.items()})


def without_deliverables(output: Any, record: Record) -> Any:
    """Drop each field that holds a council's text, which names its agents and a drawn advocate."""
    scrubber = scrubber_of(record.request)
    texts = [deliverable(c, scrubber).strip() for c in record.councils if c.signed is not None]

    def holds_text(value: Any) -> bool:
        if isinstance(value, list):
            return any(map(holds_text, value))
        return isinstance(value, str) and any(text in value for text in texts)

    def kept(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: kept(item) for key, item in value.items() if not holds_text(item)}
        return [*map(kept, value)] if isinstance(value, list) else value

    return None if holds_text(output) else kept(output)
