"""Settings and input files, which lie in the worktree and yet are not its content."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from agister.common.files import file_digest
from agister.record.model import Record
from agister.settings.files import is_clutter
from agister.settings.layers import FOLDER, SettingsLayer


class ExcludedFiles(NamedTuple):
    """Settings and inputs that no content id or patch covers. Reuse goes by their digests."""

    root: Path
    names: Collection[str] = ()
    referred: Collection[str] = ()  # those that a brief points to, and no step is handed

    def digests(self, names: Iterable[str]) -> dict[str, str]:
        return {name: _digest(self.root / name) for name in names}

    def named_in(self, settings: str, inputs: Collection[str] = ()) -> dict[str, str]:
        """Return the digests of the files that a step's settings or inputs name."""
        named = [name for name in self.names if name in settings]
        named += [n for n in self.referred if any(Path(n).name in text for text in inputs)]
        return self.digests(named)


def _digest(path: Path) -> str:
    try:
        return file_digest(path) if path.is_file() else ""
    except OSError:
        return ""


def relative(paths: Iterable[Path], root: Path) -> set[str]:
    """Name the paths inside `root` relative to it: both a link and what it leads to."""
    both = (p for path in paths for p in (path.resolve(), path.parent.resolve() / path.name))
    return {str(path.relative_to(root)) for path in both if path.is_relative_to(root)}


def prefixes(folders: Iterable[Path], root: Path) -> tuple[str, ...]:
    return tuple("" if name == "." else f"{name}/" for name in relative(folders, root))


def inner_prefixes(folder: Path, root: Path) -> tuple[str, ...]:
    """Like `prefixes`, but empty for the root itself, which would cover every path."""
    return tuple(filter(None, prefixes([folder], root)))


def settings_test(record: Record, home: Path, root: Path) -> Callable[[str], bool]:
    """Return a test for whether a path in the worktree is one of Agister's settings."""
    used = relative((Path(d.path) for d in record.definitions if d.path.startswith("/")), root)
    homes = inner_prefixes(home, root)
    prompts = prefixes(_prompt_folders(record), root)

    def is_settings(path: str) -> bool:
        if path.startswith(prompts) and path.endswith(".md") and not is_clutter(Path(path).name):
            return True
        return f"/{FOLDER}/" in f"/{path}/" or path in used or path.startswith(homes)

    return is_settings


def _prompt_folders(record: Record) -> list[Path]:
    files = (Path(d.path) for d in record.definitions if d.ref == "layer")
    layers = (
        SettingsLayer("", file.parent, file.parent.parent) for file in files if file.is_absolute()
    )
    return [Path(str(folder)) for layer in layers for folder in layer.prompt_folders]
