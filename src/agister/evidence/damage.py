"""Whether a run's folder is whole: its log, its record and the files that they name."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from agister.common.files import file_digest, hex_of
from agister.record.journal import RECORD
from agister.record.log import EVENTS, Replay
from agister.record.store import read_folder
from agister.record.types import Artifact, Definition, Record


def damage_in(folder: Path) -> str | None:
    """The first thing wrong. Raises DamagedRun if a line of the log cannot be read."""
    replay = Replay(folder)
    hashes: list[str | None] = [None]  # by line number
    for event in replay.advance():
        if (event.seq, event.prev) != (len(hashes), hashes[-1]):
            return f"{EVENTS}:{len(hashes)} does not follow from the line before it"
        hashes.append(replay.fold.record.events.head)
    return _record_damage(folder / RECORD, hashes) or _file_damage(folder)


def _record_damage(path: Path, hashes: list[str | None]) -> str | None:
    """A runner that died leaves a record of some earlier line, which is no damage."""
    try:
        record = msgspec.json.decode(path.read_bytes(), type=Record)
    except FileNotFoundError:
        return f"{RECORD} is missing"
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        return f"{RECORD} is not a run's record ({error})"
    number, error_of_run = record.events.count, record.result.error
    if number >= len(hashes):
        if error_of_run and error_of_run.kind == "storage":  # it outlived its log, and says so
            return None
        return f"{EVENTS} ends at event {len(hashes) - 1}, and {RECORD} counts {number}"
    if number < 1 or hashes[number] != record.events.head:
        return f"{EVENTS}:{number} does not match its hash in {RECORD}"
    return None


def _file_damage(folder: Path) -> str | None:
    for name, digest in dict(named_files(read_folder(folder))).items():
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()) or not path.is_file():
            return f"{name} is missing"
        if file_digest(path) != digest:
            return f"{name} does not match its recorded digest"
    return None


def named_files(value: Any) -> Iterator[tuple[str, str]]:
    """Every file that a record names, with its digest."""
    if isinstance(value, Artifact):
        yield value.path, value.digest
    elif isinstance(value, Definition):
        yield f"definitions/{hex_of(value.digest)}", value.digest
    elif isinstance(value, msgspec.Struct):
        yield from named_files(list(msgspec.structs.astuple(value)))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from named_files(item)
