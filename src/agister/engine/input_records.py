"""An input's value, and how it is recorded: short ones in place, long ones as artifacts."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from agister.common.errors import reason
from agister.common.exact_text import readable
from agister.common.files import digest, hex_of, write_atomically
from agister.common.home import state_folder
from agister.common.jsonvalues import as_text
from agister.engine.recorder import Recorder
from agister.record import events
from agister.record.model import Input

_SHORT = 2000
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class InputValue(NamedTuple):
    name: str
    source: str
    value: Any
    identity: str | None = None  # the digest, unless given
    path: Path | None = None
    sent: bool = True  # false if the runtime loads it by itself

    @property
    def text(self) -> str:
        text = as_text(self.value, indent=2 if self.source == "workflow.collection" else None)
        return text if self.source == "git.changed_files" else readable(text)


def record_inputs(recorder: Recorder, values: list[InputValue], step: str | None) -> None:
    names = [value.name.casefold() for value in values]
    inputs = []
    for position, value in enumerate(values):
        # A name that is not UTF-8 becomes a JSON escape, so that a resume can read it back.
        data = value.text.encode(errors="backslashreplace")
        of_data = digest(data)
        kept = Input(value.name, value.source, value.identity or of_data, of_data, len(data))
        if len(data) <= _SHORT:
            kept.value = data.decode()
            kept.identity = value.text if value.source == "param" else kept.identity
        else:
            own_name = names.count(names[position]) == 1 and _PLAIN_NAME.fullmatch(value.name)
            stem = f"input-{value.name}" if own_name else f"input.{position}"
            kept.artifact = recorder.save_input(stem, data, step)
        if value.path:
            kept.path = str(value.path)
        if value.source == "file" and value.path:
            kept.cache_path = _cached(recorder, value.path.name, data, value.name, step)
        inputs.append(kept)
    recorder.emit(events.InputsResolved(inputs), step)


def _cached(
    recorder: Recorder, file_name: str, data: bytes, name: str, step: str | None
) -> str | None:
    """Copy an input file into the cache under its digest, and return the copy's path."""
    try:
        path = state_folder(recorder.store.home, "cache") / hex_of(digest(data)) / file_name
        path.parent.mkdir(mode=0o700, exist_ok=True)
        if not path.is_file() or path.read_bytes() != data:
            write_atomically(path, data, mode=0o400)
    except OSError as error:
        recorder.emit(events.CacheFailed(name, reason(error)), step)
        return None
    return str(path)
