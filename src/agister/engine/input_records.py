"""Record inputs: short ones in place, long ones as artifacts, and files in the cache too."""

import re

from agister.common.errors import reason
from agister.common.files import digest, hex_of, write_atomically
from agister.common.home import state_folder
from agister.engine.context import RunContext, file_stem
from agister.engine.inputs import Value
from agister.record import events
from agister.record.model import Input

_SHORT = 2000
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def record_inputs(run: RunContext, values: list[Value], step: str | None) -> None:
    names = [value.name.casefold() for value in values]
    inputs = []
    for position, value in enumerate(values):
        # A name that is not UTF-8 becomes a JSON escape, so that a resume can read it back.
        is_names = value.source == "git.changed_files"
        data = value.text.encode(errors="backslashreplace" if is_names else "replace")
        kept = Input(
            value.name, value.source, value.identity or digest(data), digest(data), len(data)
        )
        if len(data) <= _SHORT:
            kept.value = data.decode()
            kept.identity = value.text if value.source == "param" else kept.identity
        else:
            own_name = names.count(names[position]) == 1 and _PLAIN_NAME.fullmatch(value.name)
            stem = f"input-{value.name}" if own_name else f"input.{position}"
            kept.artifact = keep_input(run, stem, data, step)
        if value.path:
            kept.path = str(value.path)
        if value.source == "file" and value.path:
            kept.cache_path = _cached(run, value.path.name, data, value.name, step)
        inputs.append(kept)
    run.emit(events.InputsResolved(inputs), step)


def keep_input(run: RunContext, stem: str, data: bytes, step: str | None) -> str | None:
    """Text that several calls receive under one name is kept once."""
    key = (stem, digest(data))
    if key not in run.kept_inputs:
        if stem.casefold() in run.input_stems:
            stem = f"{stem}.{file_stem(step or '')}"
        run.input_stems.add(stem.casefold())
        if (artifact := run.keep(f"{stem}.txt", data, step)) is None:
            return None
        run.kept_inputs[key] = artifact
    return run.kept_inputs[key].path


def _cached(
    run: RunContext, file_name: str, data: bytes, name: str, step: str | None
) -> str | None:
    try:
        path = state_folder(run.store.home, "cache") / hex_of(digest(data)) / file_name
        path.parent.mkdir(mode=0o700, exist_ok=True)
        if not path.is_file() or path.read_bytes() != data:
            write_atomically(path, data, mode=0o400)
    except OSError as error:
        run.emit(events.CacheFailed(name, reason(error)), step)
        return None
    return str(path)
