"""A copy of a run without its secrets. Its log is chained anew, so that the copy verifies."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from agister.archive.manifest import definition_path, files_in, named_files
from agister.common.exact_text import readable
from agister.common.files import decode_text, digest, write_atomically
from agister.common.secrets.json_redactor import (
    Scrubber,
    given_secrets,
    is_named_secret,
    without_split_secrets,
)
from agister.common.secrets.redactor import MARK, assigned_secrets
from agister.record.events import Event
from agister.record.journal import RECORD, record_json
from agister.record.log.codec import EVENTS, decode, encode, line_hash
from agister.record.log.reader import LogReader
from agister.record.model import Artifact, Input, Redacted

_BINARY_PATCH = re.compile(r"(?m)^GIT binary patch\n(?>(?!diff --git ).*\n?)*+")
_NO_BINARY = f"{MARK} binary data, which cannot be inspected\n"
# Agister's own words and clocks. A secret that happens to read the same must not break them.
_OWN = ("time", "started", "ended", "schema", "status", "kind", "run_id", "agister_version")


def _text_of(data: bytes) -> str | None:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with suppress(ValueError):
            return decode_text(data)
    return None if b"\0" in data else data.decode(errors="surrogateescape")


def _texts(folder: Path) -> Iterator[tuple[str, str]]:
    for name in files_in(folder):
        data = (folder / name).read_bytes()
        text = _text_of(data)
        yield name, data.decode("latin-1") if text is None else text


def _scrubber(folder: Path) -> Scrubber:
    """Return a scrubber that removes from every file a secret that any one file names."""
    known = {secret for _, text in _texts(folder) for secret in assigned_secrets(text)}
    first = LogReader(folder).first_event()
    requested = (*given_secrets(first.request.params), *given_secrets(first.request.metadata))
    return Scrubber(os.environ, {*known, *requested})


def files_with_secrets(folder: Path) -> list[str]:
    scrubber, names = _scrubber(folder), []
    for name, text in _texts(folder):
        parts = text.split("\n") if name == EVENTS else [text]
        if any(scrubber.text(part) != part for part in parts):
            names.append(readable(scrubber.text(name)))
    return names


class RedactedCopy:
    """Copies a verified run into an empty folder, without its secrets."""

    def __init__(self, source: Path, target: Path) -> None:
        self._source, self._target = source, target
        self._scrubber = _scrubber(source)
        self._kept: dict[str, Artifact] = {}  # by the original's path
        self._digests: dict[str, str] = {}
        self._changed: set[str] = set()
        self._dropped: set[str] = set()

    def write(self) -> None:
        lines = list(LogReader(self._source).lines())
        events = [decode(line) for line in lines]
        named = {item.path for item in named_files(events)} - {EVENTS, RECORD}
        for name in sorted(named):
            self._copy(name)
        unnamed = files_in(self._source).keys() - named - {EVENTS, RECORD}
        self._dropped |= {self._scrubber.text(name) for name in unnamed}
        cleaned = [self._clean(event) for event in events]
        if cleaned != events:
            self._changed |= {EVENTS, RECORD}
        if any(type(event) is Event for event in events):  # a later version's, kept as a header
            self._dropped.add(EVENTS)
        earlier = cleaned[0].redacted or Redacted(line_hash(lines[-1]))
        changed, dropped = {*earlier.changed, *self._changed}, {*earlier.dropped, *self._dropped}
        cleaned[0].redacted = Redacted(earlier.head, sorted(changed), sorted(dropped))
        self._put(EVENTS, b"".join(_chained(cleaned, lines)))
        self._put(RECORD, record_json(LogReader(self._target).record()))

    def _put(self, name: str, data: bytes) -> None:
        (self._target / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(self._target / name, data, sync=True)

    def _copy(self, name: str) -> None:
        original = (self._source / name).read_bytes()
        text = _text_of(original)
        legible = _NO_BINARY if text is None else _BINARY_PATCH.sub(_NO_BINARY, text)
        cleaned = self._scrubber.text(legible)
        data = original if cleaned == text else cleaned.encode(errors="surrogateescape")
        is_definition = name == definition_path(digest(original))
        path = definition_path(digest(data)) if is_definition else self._free_name(name)
        self._put(path, data)
        self._kept[name] = Artifact(path, digest(data), len(data))
        self._digests[digest(original)] = digest(data)
        if data != original:
            self._changed.add(path)
        if legible != text:
            self._dropped.add(path)

    def _free_name(self, name: str) -> str:
        """Redact a file's name, and number it if another name redacted to the same."""
        path = "/".join(map(self._scrubber.text, name.split("/")))
        return f"{path}.{len(self._kept)}" if (self._target / path).exists() else path

    def _clean(self, value: Any) -> Any:
        if isinstance(value, Artifact):
            return self._kept[value.path]
        if isinstance(value, Input):
            return self._input(value)
        if isinstance(value, Redacted):
            return value
        if isinstance(value, Struct):
            return self._fields(value)
        if isinstance(value, list):
            return [self._clean(item) for item in without_split_secrets(value)]
        if isinstance(value, dict):
            pairs = ((key, self._clean(item)) for key, item in value.items())
            return {
                self._clean(key): MARK if is_named_secret(key, item) else item
                for key, item in pairs
            }
        if not isinstance(value, str):
            return value
        return self._digests.get(value) or self._scrubber.text(_BINARY_PATCH.sub(_NO_BINARY, value))

    def _fields(self, value: Any) -> Any:
        fields = structs.asdict(value).items()
        return structs.replace(value, **{n: self._clean(v) for n, v in fields if n not in _OWN})

    def _input(self, item: Input) -> Input:
        """Redact an input and digest it anew, as its old digest lets a short secret be guessed."""
        cleaned: Input = self._fields(item)
        if item.artifact:
            kept = self._kept[item.artifact]
            cleaned.artifact, cleaned.digest, cleaned.bytes = kept.path, kept.digest, kept.bytes
        elif cleaned.value is not None and cleaned.value != item.value:
            cleaned.digest, cleaned.bytes = digest(cleaned.value), len(cleaned.value.encode())
        if cleaned.digest != item.digest:
            cleaned.cache_path = None
            cleaned.identity = cleaned.digest if item.identity == item.digest else cleaned.identity
        return cleaned


def _chained(events: list[Event], originals: list[bytes]) -> Iterator[bytes]:
    head = None
    for event, original in zip(events, originals, strict=True):
        event.prev = head
        line = encode(event)
        if type(event) is Event:
            kind = msgspec.json.decode(original)["type"]
            line = msgspec.json.encode(msgspec.json.decode(line) | {"type": kind})
        head = line_hash(line)
        yield line + b"\n"
