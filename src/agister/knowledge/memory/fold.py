"""Take from a run's record the things that later councils can recall."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from agister.common.errors import RunError
from agister.knowledge.passages import cut
from agister.record.council import Challenge, Claim, Council, Source
from agister.record.model import Record
from agister.record.redact import redacted
from agister.record.run_folder import RunFolder

EVERY_COUNCIL = "*"
_KEPT_KINDS = ("page", "pdf", "table", "feed", "market")  # the rest are at hand, or are only hits
# What members put after a path: `:12-20`, `#usage`, `::test_a`, `, line 3`, ` (the loop)`.
_PLACE_IN_FILE = re.compile(
    r"(\.\w{1,10})(?:[`#,;:]| [-(\u2013\u2014]| lines? | L\d).*|(?:#L|:)\d[-:L\d]*$"
    r"|`.*|,? (?:at |on )?lines? \d.*| \([^/()]*\)$"  # these follow a name with no suffix too
)


class Cited(Struct, kw_only=True, omit_defaults=True):
    """What a claim or a note rests on."""

    reference: str
    kind: str | None = None  # None if it was only named
    digest: str | None = None
    quotation: str | None = None
    found: bool | None = None


class Origin(Struct, kw_only=True):
    run: str
    date: str
    topic: str
    member: str | None


class KeptSource(Origin, kw_only=True, tag="source"):
    reference: str
    title: str
    digest: str


class KeptNote(Origin, kw_only=True, tag="note"):
    text: str
    cites: list[Cited]


class KeptClaim(Origin, kw_only=True, tag="claim"):
    text: str
    status: str  # agreed, contested, rejected, or unsettled if its council did not finish
    evidence: str
    cites: list[Cited]
    challenges: list[Challenge]
    stances: dict[str, str]
    head: str | None  # the commit that its run began at
    uncommitted: list[str]  # of the files that it names, those that were not as at that commit


Kept = KeptSource | KeptNote | KeptClaim


class Thing(NamedTuple):
    kind: str
    owner: str  # the council that may recall it
    identity: str  # of things that share it, only the newest is recalled
    body: Kept
    title: str
    passages: list[tuple[int, str]]  # what it is found by


def owner_of(council: Council, councils: list[Council]) -> str:
    """Name the council whose notes these are. All unsaved councils share the empty name."""
    parent = next((each for each in councils if each.step == council.parent), None)
    return owner_of(parent, councils) if parent else council.name or ""


def file_named(reference: str) -> str:
    """Return the path in a reference such as `./src/a.py:12`."""
    name = reference.strip(" `")
    return name if "://" in name else _PLACE_IN_FILE.sub(r"\1", name).removeprefix("./")


def things_of(run: RunFolder) -> Iterator[Thing]:
    record = run.record
    yield from notes_of(record)
    for council in record.councils:
        for claim in council.claims:
            body = redacted(_claim(record, council, claim), record.request)
            quoted = (f"{each.reference} {each.quotation or ''}" for each in body.cites)
            words = "\n".join([body.text, body.evidence, *quoted])
            yield Thing("claim", EVERY_COUNCIL, body.text, body, body.topic, [(0, words)])
        for source in council.sources:
            if source.kind in _KEPT_KINDS:
                with suppress(RunError):  # its text is damaged
                    yield from _source(run, council, source)


def notes_of(record: Record) -> Iterator[Thing]:
    for council in record.councils:
        for note in council.memories:
            files = [Cited(reference=n, kind="file", digest=d) for n, d in note.files.items()]
            body = KeptNote(
                **_origin(record, council), member=note.member, text=note.text, cites=files
            )
            body = redacted(body, record.request)
            owner = EVERY_COUNCIL if note.shared else owner_of(council, record.councils)
            yield Thing("note", owner, body.text, body, " ".join(note.files), [(0, body.text)])


def _origin(record: Record, council: Council, time: str | None = None) -> dict[str, str]:
    date = (time or record.result.timing.started)[:10]
    return {"run": record.run_id, "date": date, "topic": council.topic}


def _source(run: RunFolder, council: Council, source: Source) -> Iterator[Thing]:
    artifacts = run.record.result.artifacts.values()
    if text := run.text(next((each for each in artifacts if each.path == source.text), None)):
        body = KeptSource(
            **_origin(run.record, council, source.time),
            member=source.member,
            reference=source.reference,
            title=source.title or "",
            digest=source.digest or "",
        )
        body = redacted(body, run.record.request)
        yield Thing("source", EVERY_COUNCIL, body.reference, body, body.title, list(cut(text)))


def _claim(record: Record, council: Council, claim: Claim) -> KeptClaim:
    sources = {source.number: source for source in council.sources}
    cites = []
    for citation in claim.citations:
        source = sources.get(citation.source or 0)
        cited = _cited(source) if source else Cited(reference=citation.file or "no source")
        cited.quotation, cited.found = citation.quotation, citation.found
        cites.append(cited)
    quoted = {citation.source for citation in claim.citations}
    cites += [_cited(sources[n]) for n in claim.sources if n in sources and n not in quoted]
    place = record.in_place
    changed = {*((place.dirty or ()) if place else ()), *record.result.files_changed}
    is_open = claim.status == "contested" and council.signed is None
    return KeptClaim(
        **_origin(record, council),
        member=claim.member,
        text=claim.text,
        status="unsettled" if is_open else claim.status,
        evidence=claim.evidence,
        cites=cites,
        challenges=claim.challenges,
        stances=claim.stances,
        head=place.head if place else None,
        uncommitted=sorted(changed & {file_named(each.reference) for each in cites}),
    )


def _cited(source: Source) -> Cited:
    return Cited(reference=source.reference, kind=source.kind, digest=source.digest)
