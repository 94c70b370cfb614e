"""Tell from an agent's tool calls which files of its skills it read."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from agister.common.exact_text import readable
from agister.common.jsonvalues import MAX_DEPTH, is_deeper_than, map_strings
from agister.engine.skills.copies import place_of
from agister.record import events
from agister.runtimes.protocol import Signal, ToolFinished, ToolStarted
from agister.settings.skills.folder import TEXT, SkillFolder

SkillEvent = events.SkillLoaded | events.SkillRead


def loaded(folder: SkillFolder, tool_use_id: str | None = None) -> events.SkillLoaded:
    return events.SkillLoaded(readable(folder.name), folder.digest, len(folder.files), tool_use_id)


def _unquoted(text: object) -> str:
    """Drop quotes and backslashes, which a shell command may put anywhere in a path."""
    return re.sub(r"""['"\\]""", "", str(text))


def _text_of(call: ToolStarted) -> str:
    texts = [call.summary]

    def collect(text: str) -> str:
        texts.append(text)
        return text

    if not is_deeper_than(call.input, MAX_DEPTH):
        map_strings(call.input, collect)
    return _unquoted(" ".join(texts))


class SkillReads:
    """A file counts as read when a call that succeeds names it and its skill's folder."""

    def __init__(self, home: Path, folders: Iterable[SkillFolder]) -> None:
        self._folders = {_unquoted(place_of(home, folder)): folder for folder in folders}
        self._open: dict[str, str] = {}

    def after(self, signal: Signal) -> Iterator[SkillEvent]:
        if isinstance(signal, ToolStarted) and self._folders:
            text = _text_of(signal)
            if any(place in text for place in self._folders):
                self._open[signal.id] = text
        elif isinstance(signal, ToolFinished) and signal.id in self._open:
            text = self._open.pop(signal.id)
            for place, folder in () if signal.failed else self._folders.items():
                if place in text:
                    yield from _reads(folder, text.replace(f"{place}/", " "), signal.id[:300])


def _reads(folder: SkillFolder, text: str, call: str) -> Iterator[SkillEvent]:
    for path, file in folder.files.items():
        spelt = _unquoted(path)
        if spelt in text and re.search(rf"(?<![\w./-])(?:\./)?{re.escape(spelt)}(?![\w./-])", text):
            if path == TEXT:
                yield loaded(folder, call)
            else:
                yield events.SkillRead(readable(folder.name), readable(path), file.digest, call)
