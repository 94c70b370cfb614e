"""What a run's folder holds, and what its events say that it holds."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, structs

from agister.common.files import hex_of
from agister.record.model import Artifact, Definition, Input


class NamedFile(NamedTuple):
    path: str
    digest: str
    size: int | None


def files_in(folder: Path, under: str = "") -> dict[str, bool]:
    """Map each file's relative path to whether it is a regular file. No link is followed."""
    files: dict[str, bool] = {}
    for entry in sorted(os.scandir(folder / under), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False):
            files |= files_in(folder, f"{under}{entry.name}/")
        else:
            files[under + entry.name] = entry.is_file(follow_symlinks=False)
    return files


def definition_path(digest: str) -> str:
    return f"definitions/{hex_of(digest)}"


def named_files(value: Any) -> Iterator[NamedFile]:
    """Yield every file that an event or a record names."""
    if isinstance(value, Artifact):
        yield NamedFile(value.path, value.digest, value.bytes)
    elif isinstance(value, Definition):
        yield NamedFile(definition_path(value.digest), value.digest, None)
    elif isinstance(value, Input):
        if value.artifact:
            yield NamedFile(value.artifact, value.digest, value.bytes)
    elif isinstance(value, Struct):
        yield from named_files(structs.astuple(value))
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, str | int | None):
                yield from named_files(item)
