"""Find the files of a layer that commands, prompts and params name, such as an agent's script."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agister.common.errors import AgisterError, BadValue
from agister.common.exact_text import readable
from agister.common.files import file_digest
from agister.engine.workspace.command_scripts import read_start, words_in
from agister.experiments.checkout.names import require_plain_name
from agister.experiments.model import Files
from agister.experiments.prepare.originals import Originals
from agister.plan.experiment.layer_files import files_named, leaves_folder
from agister.settings.files import DOCUMENT_SUFFIXES, FOLDERS, SINGLES, listed

_IN_HOME = re.compile(r"""\$\{?AGISTER_HOME(?::-[^}]*)?\}?["']?/""")
_QUOTED = re.compile(r"""(["'])([^"'\n]+)\1""")
_LONGEST_PATH = 4096
_SETTINGS = {*FOLDERS.values(), *(name + end for name in SINGLES for end in DOCUMENT_SUFFIXES)}


class Scripts(NamedTuple):
    copied: Files  # by their paths from the worktree's root
    pinned: dict[str, str]  # digests of those named by an absolute path, which no copy can replace


def texts_in(value: Any) -> Iterator[str]:
    """Yield the texts in a JSON value, but for descriptions, on which nothing acts."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from texts_in([inner for key, inner in value.items() if key != "description"])
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from texts_in(inner)


def freeze_scripts(
    originals: Originals, texts: Iterable[str], layers: list[Path], *, for_grader: bool = False
) -> Scripts:
    """Freeze each file in `layers` that the texts name, each that those name, and so on."""
    root, home = originals.project.root, originals.layer_folders()[0]
    scripts, seen = Scripts({}, {}), set[Path]()
    pending: list[tuple[str, Path | None]] = [(text, None) for text in texts]
    while pending:
        text, script = pending.pop()
        text = _IN_HOME.sub(lambda _: f"{home}/", text)
        for written in _paths_in(text, script, root, layers):
            for name in sorted(set(_files_at(written, root, layers)) - seen):
                path = root / name
                if path.resolve() in originals.private and not for_grader:
                    if script or name != written:
                        continue
                    cause = f"{path} is a grader's file, so an attempt cannot use it"
                    raise AgisterError(cause, "give the attempt a copy of its own")
                seen.add(name)
                if name.is_absolute():
                    scripts.pinned[_shown(path)] = originals.freeze_file(path).digest
                else:
                    require_plain_name(str(name))
                    scripts.copied[str(name)] = originals.freeze_file(path)
                if "\0" not in (start := read_start(path)):
                    pending.append((start, name))
    return scripts


def _paths_in(text: str, script: Path | None, root: Path, layers: list[Path]) -> list[Path]:
    """List what may be paths. A script may also name, or import, what lies beside it."""
    words = {word.rstrip(".") for word in words_in(text)}
    wholes = {text, *(found[1] for found in _QUOTED.findall(text))}  # a path may hold a space
    paths = {w for w in words | wholes if "/" in w and "\0" not in w and len(w) < _LONGEST_PATH}
    found = {*paths, *(path.lstrip("/") for path in paths)}  # as after "$PWD"
    if script:
        folder = root / script.parent
        beside = {entry.name for entry in listed(folder)} - (
            _SETTINGS if folder in layers else set()
        )
        named = {name for name in beside if name in words or Path(name).stem in words}
        named |= {path.lstrip("/") for path in paths if Path(path).name}
        found |= {f"{script.parent}/{name}" for name in named}
    return sorted({Path(os.path.normpath(path)) for path in found})


def _files_at(written: Path, root: Path, layers: list[Path]) -> list[Path]:
    """List the file of a layer that a path names, or the files of a folder inside one."""
    path = root / written
    layer = next((each for each in reversed(layers) if each in path.parents), None)
    if layer is None or ".." in written.parts:
        return []
    if path.parent.name == "experiments" and path.suffix in DOCUMENT_SUFFIXES:
        return []
    inner = str(path.relative_to(layer))
    is_folder = not written.is_absolute() and inner not in _SETTINGS and os.path.isdir(path)  # noqa: PTH112 (Path raises for a long name)
    if not (is_folder or os.path.isfile(path)) or leaves_folder(inner):  # noqa: PTH113
        return []
    try:
        return [written / name for name in files_named(layer, inner)]
    except BadValue as error:
        raise AgisterError(error.cause, error.fix) from None


def _shown(path: Path) -> str:
    home = Path.home()
    return readable(f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path))


def changed_pins(pinned: dict[str, str]) -> list[str]:
    def is_same(path: Path, frozen: str) -> bool:
        try:
            return file_digest(path) == frozen
        except OSError:
            return False

    return [name for name, frozen in pinned.items() if not is_same(Path(name).expanduser(), frozen)]
