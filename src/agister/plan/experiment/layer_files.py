"""The files and folders that an experiment names from its layer's folder."""

import os
from pathlib import Path, PurePosixPath

from agister.common.errors import BadValue, reason
from agister.common.files import MIB
from agister.common.text import is_blank, suggest
from agister.plan.cursor import Cursor
from agister.settings.files import listed
from agister.settings.layers import FOLDER
from agister.settings.problems import Problem, UnreadableSettings
from agister.settings.skills.folder import MAX_BYTES, MAX_FILES, files_of, is_within


def layer_folder(here: Cursor) -> Path:
    """Return the folder of the layer whose file gave this field."""
    assert here.document.node
    return Path(here.document.node.nearest(here.path).source.path).parent.parent


def leaves_folder(path: str) -> bool:
    """Whether a path or pattern, as written, leads out of its folder or into git's."""
    parts = {part.lower() for part in PurePosixPath(path).parts}
    is_odd = is_blank(path) or "\0" in path or path.startswith(("/", "~/"))
    return is_odd or bool(parts & {"..", ".git"})


def worktree_around(layer: Path) -> Path | None:
    """Return the folder that a layer's links may not leave. A home's may lead anywhere."""
    if layer.name != FOLDER or layer.parent == Path.home():
        return None
    return next((folder for folder in layer.parents if (folder / ".git").exists()), None)


def files_named(layer: Path, source: str) -> dict[str, Path]:
    """List a layer's file as "", or a folder's files by their paths in it. Raises BadValue."""
    if leaves_folder(source) or not PurePosixPath(source).parts:
        raise BadValue(f"{source!r} is not a path inside {layer}", "give a path from that folder")
    path, worktree = layer / source, worktree_around(layer)
    if worktree and not is_within(path, layer, worktree):
        raise BadValue(f"{path} is a link out of the worktree", "copy the file in")
    skipped: list[Problem] = []
    try:
        if path.is_file():
            found = {"": path}
            _require_unix_script(path)
        elif path.is_dir():
            found = {name: Path(str(file)) for name, file in files_of(path, worktree, skipped)}
        else:
            raise BadValue(f"there is no file {path}", _likely_fix(layer, source))
        size = sum(file.stat().st_size for file in found.values())
    except UnreadableSettings:
        raise BadValue(f"{path} is over the limit of {MAX_FILES:,} files", "name fewer") from None
    except OSError as error:
        raise BadValue(f"{path} cannot be read ({reason(error)})", "make it readable") from None
    if skipped:
        cause = f"{skipped[0].file} is no regular file, or is a link out of the worktree"
        raise BadValue(cause, "copy the file in")
    if size > MAX_BYTES:
        raise BadValue(f"{path} is over the limit of {MAX_BYTES // MIB} MiB", "make it smaller")
    return found


def _require_unix_script(path: Path) -> None:
    """A grader that fails for this alone would look sound on the base, and fail every attempt."""
    if path.suffix in (".sh", ".bash"):
        with path.open("rb") as file:
            if file.readline(MIB).endswith(b"\r\n"):
                cause = f"{path} has Windows line endings, which a shell reads as part of each line"
                raise BadValue(cause, "save it with LF")


def _likely_fix(layer: Path, source: str) -> str:
    if "\\" in source:
        return "write / between folders"
    for start in (layer / "experiments", layer.parent):
        if os.path.lexists(start / source) and (start / source).is_relative_to(layer):
            return f"a path starts at {layer}, so write {(start / source).relative_to(layer)}"
    if os.path.lexists(layer.parent / source):
        return f"move {layer.parent / source} there, where no attempt sees it"
    beside = (entry.name for entry in listed((layer / source).parent))
    return suggest(Path(source).name, beside, "create it")
