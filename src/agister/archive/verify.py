"""Whether a run's folder is as it was written: its log, its record and the files they name."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agister.archive.manifest import NamedFile, files_in, named_files
from agister.common.errors import reason
from agister.common.exact_text import readable
from agister.common.files import file_digest
from agister.common.text import count, listing
from agister.common.version import VERSION
from agister.record.events import Event, RunFinished, RunStarted
from agister.record.fold.run import Fold
from agister.record.journal import RECORD
from agister.record.log.codec import EVENTS, DamagedRun, decode, line_hash
from agister.record.log.reader import UNREADABLE, LogReader, UnreadableLog
from agister.record.model import LIVE, SCHEMA, Record, Redacted
from agister.record.store import Store, is_run_id


class Damage(msgspec.Struct, frozen=True):
    file: str
    problem: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''} {self.problem}"


class IntegrityReport(Struct, kw_only=True):
    run_id: str
    folder: str
    integrity: str = "intact"  # or damaged, or unverifiable
    status: str | None = None  # the run's outcome, which has no bearing on its integrity
    complete: bool = False  # whether the record vouches for the log up to the run's end
    redacted: Redacted | None = None
    events: int = 0
    head: str | None = None
    files: int = 0
    faults: list[Damage] = []
    unnamed: list[str] = []
    notes: list[str] = []


class ChainCheck:
    def __init__(self, mark: int) -> None:
        """`mark` is the number of events that `record.json` claims to be the fold of."""
        self.faults: list[Damage] = []
        self.named: dict[NamedFile, None] = {}
        self.fold: Fold | None = None
        self.count = 0
        self.head: str | None = None
        self.finished = False
        self.torn = False
        self.hash_at_mark: str | None = None
        self.fold_at_mark: Any = None  # stays None if the log is damaged before there
        self._mark = mark
        self._seq = 0

    def read(self, folder: Path) -> None:
        reader = LogReader(folder)
        for line in reader.lines():
            self._check_line(line)
        self.torn = reader.torn
        if self.torn and self.finished:
            self.faults.append(Damage(EVENTS, "has bytes after the end of the run"))

    def _check_line(self, line: bytes) -> None:
        self.count += 1
        self._seq += 1
        head = line_hash(line)
        try:
            event = decode(line)
            self._check(event)
            self.named |= dict.fromkeys(named_files(event))
            if not self.faults:
                if isinstance(event, RunStarted):
                    self.fold = Fold(event)
                assert self.fold
                self.fold.apply(event, head)
        except UNREADABLE as error:
            self._fault(f"is damaged: {error}")
        self.head = head
        if self.count == self._mark:
            self.hash_at_mark = head
            if self.fold and not self.faults:
                self.fold_at_mark = msgspec.to_builtins(self.fold.record)

    def _check(self, event: Event) -> None:
        if self.finished:
            self._fault("comes after the end of the run")
        elif (event.seq, event.prev) != (self._seq, self.head):
            self._fault("does not follow from the line before it")
        elif isinstance(event, RunStarted) != (self.count == 1):
            self._fault("is out of place: a log has RUN_STARTED first, and only there")
        self._seq = event.seq  # one gap is one fault
        self.finished |= isinstance(event, RunFinished)

    def _fault(self, problem: str) -> None:
        self.faults.append(Damage(EVENTS, problem, self.count))


def verify_run(folder: Path) -> IntegrityReport:
    """Check a run's folder. It never raises for what the folder holds, and follows no link."""
    verdict = IntegrityReport(run_id=readable(folder.name), folder=readable(str(folder)))
    try:
        _Inspection(folder, verdict).run()
    except (OSError, UnreadableLog) as error:
        why = reason(error) if isinstance(error, OSError) else error.reason
        verdict.faults.append(Damage(".", f"cannot be read ({readable(why)})"))
    except DamagedRun:  # it was deleted meanwhile
        verdict.faults.append(Damage(EVENTS, "is missing"))
    if verdict.faults:
        verdict.integrity, verdict.complete = "damaged", False
    return verdict


class _Inspection:
    def __init__(self, folder: Path, verdict: IntegrityReport) -> None:
        self._folder, self._verdict = folder, verdict
        self._faults = verdict.faults
        self._present = files_in(folder)

    def run(self) -> None:
        log_exists = self._present.get(EVENTS, False)
        # In this order, since a live run writes a file, then its event, then the record.
        alive = log_exists and Store.around(self._folder).is_live(self._folder.name)
        data = (self._folder / RECORD).read_bytes() if self._present.get(RECORD) else None
        if log_exists and (schema := self._later_format(data)):
            self._verdict.status = "newer"
            self._mark_unverifiable(f"its format is {schema}; upgrade Agister to verify it")
            return
        record = None if data is None else self._decoded(data)
        chain = ChainCheck(record.events.count if record else 0)
        if log_exists:
            chain.read(self._folder)
            self._faults += chain.faults
            if record and data:
                self._check_end(chain, record, data)
            elif not chain.count:
                self._faults.append(Damage(EVENTS, "holds no event"))
        self._check_files({**chain.named, **dict.fromkeys(named_files(record))})
        self._describe(chain, record, alive=alive)

    def _mark_unverifiable(self, why: str) -> None:
        self._verdict.integrity = "unverifiable"
        self._verdict.notes.append(why)

    def _later_format(self, record: bytes | None) -> str | None:
        """Return the log's format if it is newer. If only the log is, that counts as damage."""
        schema = _schema_in(next(LogReader(self._folder).lines_at([0])))
        return schema if SCHEMA not in (schema, _schema_in(record or b"")) else None

    def _decoded(self, data: bytes) -> Record | None:
        try:
            record = msgspec.json.decode(data, type=Record)
            json.loads(data, object_pairs_hook=_refuse_duplicate_keys)
        except UNREADABLE as error:
            self._faults.append(Damage(RECORD, f"is not a run's record ({error})"))
            return None
        if msgspec.json.format(data, indent=2) + b"\n" != data:
            self._faults.append(Damage(RECORD, "is not spaced as it was written"))
        return record

    def _check_end(self, chain: ChainCheck, record: Record, data: bytes) -> None:
        number, error = record.events.count, record.result.error
        if number > chain.count:
            problem = f"ends at event {chain.count}, and {RECORD} counts {number}"
            if error and error.kind == "storage" and chain.count and not chain.finished:
                self._mark_unverifiable(
                    f"{EVENTS} {problem} and says that the rest could not be written"
                )
            else:
                self._faults.append(Damage(EVENTS, problem))
        elif number < 1:
            self._faults.append(Damage(RECORD, "counts no event"))
        elif chain.hash_at_mark != record.events.head:
            self._faults.append(Damage(EVENTS, f"does not match its hash in {RECORD}", number))
        elif chain.fold_at_mark is not None:
            self._check_fold(chain.fold_at_mark, record, data)

    def _check_fold(self, fold: Any, record: Record, data: bytes) -> None:
        # Decoding gives a field that an older record lacks its default, and drops an unknown one.
        known = msgspec.to_builtins(record)
        fields = [*_differences(known, fold), *_differences(json.loads(data), known, added=True)]
        if not fields:
            return
        problem = f"is not the fold of the events: it differs in {listing(dict.fromkeys(fields))}"
        if _version_numbers(fold["agister_version"]) > _version_numbers(VERSION):
            fix = f"upgrade Agister to {fold['agister_version']}, which wrote it"
            self._mark_unverifiable(f"{RECORD} {problem}; {fix}")
        else:
            self._faults.append(Damage(RECORD, problem))

    def _check_files(self, named: Iterable[NamedFile]) -> None:
        present = files_in(self._folder)
        claims: dict[str, list[NamedFile]] = {EVENTS: [], RECORD: []}
        for item in named:
            claims.setdefault(item.path, []).append(item)
        for name in sorted({*claims, *present}):
            if name not in present:
                self._faults.append(Damage(name, "is missing"))
            elif not present[name]:
                self._faults.append(Damage(readable(name), "is not a regular file"))
            elif name not in claims:
                self._verdict.unnamed.append(readable(name))
            elif claims[name] and (problem := _mismatch(self._folder / name, claims[name])):
                self._faults.append(Damage(name, problem))
        self._verdict.files = len(claims) - 2

    def _describe(self, chain: ChainCheck, record: Record | None, *, alive: bool) -> None:
        verdict = self._verdict
        verdict.events, verdict.head = chain.count, chain.head
        folded = chain.fold.record if chain.fold and not chain.faults else None
        # A log that stops short of its record does not make the run a lost one.
        behind = record is not None and record.events.count > chain.count
        known = record if behind else folded or record
        if known is None:
            return
        verdict.run_id, verdict.redacted = known.run_id, known.redacted
        verdict.status = "lost" if known.status in LIVE and not alive else known.status
        if record and not verdict.faults and verdict.integrity == "intact":
            verdict.complete = chain.finished and record.events.count == chain.count
            if not verdict.complete:
                verdict.notes += _notes_on_unfinished(chain, record, alive=alive)


def _notes_on_unfinished(chain: ChainCheck, record: Record, *, alive: bool) -> Iterator[str]:
    state = "the run is still going" if alive else "its runner died"
    yield f"{state}, so it is checked as far as it goes"
    if later := chain.count - record.events.count:
        yield f"{RECORD} is {count(later, 'event')} behind the log, so nothing vouches for the last"
    if chain.torn and not alive:
        yield "the log ends in a torn line, which is passed over"


def _mismatch(path: Path, claims: list[NamedFile]) -> str | None:
    try:
        size, actual = path.stat().st_size, file_digest(path)
    except OSError as error:
        return f"cannot be read ({(error.strerror or '').lower()})"
    for claim in claims:
        if claim.size not in (None, size):
            return f"has {count(size, 'byte')}, and was recorded with {claim.size:,}"
        if claim.digest != actual:
            return "does not match its recorded digest"
    return None


def _differences(one: Any, other: Any, at: str = "", *, added: bool = False) -> Iterator[str]:
    """Yield where two JSON values differ; with `added`, only the keys that `other` lacks."""
    if isinstance(one, dict) and isinstance(other, dict):
        for key in one if added else one | other:
            place = f"{at}.{key}" if at else key
            if key in one and key in other:
                yield from _differences(one[key], other[key], place, added=added)
            else:
                yield place
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for number, pair in enumerate(zip(one, other, strict=True)):
            yield from _differences(*pair, f"{at}[{number}]", added=added)
    elif not added and (one != other or isinstance(one, bool) != isinstance(other, bool)):
        yield at


def _refuse_duplicate_keys(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) != len(pairs):
        raise ValueError("it has a field twice")


def _schema_in(data: bytes) -> str | None:
    with suppress(*UNREADABLE):
        return str(msgspec.json.decode(data)["schema"])
    return None


def _version_numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]


def verify_as_named(folder: Path) -> IntegrityReport:
    """Like `verify_run`, but a folder that is named by a run's id must also hold that run."""
    verdict = verify_run(folder)
    if is_run_id(folder.name) and verdict.run_id != folder.name:
        verdict.faults.append(Damage(EVENTS, f"is that of another run, {verdict.run_id}"))
        verdict.run_id, verdict.integrity, verdict.complete = folder.name, "damaged", False
    return verdict
