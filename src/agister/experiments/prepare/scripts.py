"""Find the files of a layer that commands, prompts and params name, such as an agent's script."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agister.common.errors import AgisterError
from agister.common.exact_text import readable
from agister.common.files import file_digest
from agister.engine.workspace.command_scripts import read_start, words_in
from agister.experiments.model import Files
from agister.experiments.prepare.originals import Originals
from agister.settings.files import DOCUMENT_SUFFIXES, listed, scan

_IN_HOME = re.compile(r"""\$\{?AGISTER_HOME(?::-[^}]*)?\}?["']?/""")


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
    originals: Originals, texts: Iterable[str], folders: list[Path], *, for_grader: bool = False
) -> Scripts:
    """Freeze each file in `folders` that the texts name, each that those name, and so on."""
    root, scripts = originals.project.root, Scripts({}, {})
    home = originals.layer_folders()[0]
    pending: list[tuple[str, Path | None]] = [(text, None) for text in texts]
    seen: set[Path] = set()
    while pending:
        text, script = pending.pop()
        for written in _paths_in(_IN_HOME.sub(lambda _: f"{home}/", text), script, root, folders):
            path = Path(os.path.normpath(root / written))
            is_in_layer = any(map(path.is_relative_to, folders))
            if written in seen or not is_in_layer or not os.path.isfile(path):  # noqa: PTH113 (Path raises for a long name)
                continue
            seen.add(written)
            if path.parent.name == "experiments" and path.suffix in DOCUMENT_SUFFIXES:
                continue
            if path.resolve() in originals.private and not for_grader:
                if script:
                    continue
                cause = f"{path} is a grader's file, so an attempt cannot use it"
                raise AgisterError(cause, "give the attempt a copy of its own")
            if written.is_absolute() or not path.is_relative_to(root):
                scripts.pinned[_shown(path)] = originals.freeze_file(path).digest
            else:
                scripts.copied[str(path.relative_to(root))] = originals.freeze_file(path)
            if "\0" not in (start := read_start(path)):
                pending.append((start, written))
    return scripts


def _paths_in(text: str, script: Path | None, root: Path, folders: list[Path]) -> Iterator[Path]:
    """Yield what may be paths. A script may also name, or import, a file beside itself."""
    words = dict.fromkeys(word.rstrip(".") for word in words_in(text))
    # A path with a space is one argument, or stands in quotes.
    wholes = [text, *(found[1] for found in re.findall(r"""(["'])([^"'\n]+)\1""", text))]
    for word in (*words, *wholes):
        if "/" in word and "\0" not in word and len(word) < 4096:
            yield Path(word)
            if word.startswith("/"):  # as after "$PWD" or "$(git rev-parse --show-toplevel)"
                yield Path(word.lstrip("/"))
    if script is None:
        return
    folder = Path(os.path.normpath(root / script.parent))
    settings = {str(file) for ref, file in scan(folder) if ref} if folder in folders else set()
    for entry in listed(folder):
        is_named = entry.name in words or Path(entry.name).stem in words
        if is_named and str(entry) not in settings:
            yield script.parent / entry.name
    yield from (script.parent / word.lstrip("/") for word in words if "/" in word)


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
