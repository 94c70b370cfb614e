"""The repository's own instructions for agents, such as AGENTS.md."""

import re
from pathlib import Path

from agister.common.errors import RunError
from agister.common.files import decode_text
from agister.common.size_limits import MAX_INPUT, TooLarge, read_limited
from agister.engine.input_records import InputValue
from agister.engine.workspace.workspace import Workspace
from agister.runtimes.protocol import Capabilities

_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s`])+)")
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")
_MAX_HOPS = 5
_MAX_IMPORTS = 10_000


def instruction_files(
    workspace: Workspace, facts: Capabilities, subpath: str | None = None
) -> list[InputValue]:
    """Read the instruction files of each folder from the root to where the agent starts."""
    folders = [workspace.root]
    for part in Path(subpath).parts if subpath else ():
        folders.append(folders[-1] / part)
    values = (value for folder in folders for value in _in_folder(workspace, facts, folder))
    return list({value.name: value for value in values}.values())


def _in_folder(workspace: Workspace, facts: Capabilities, folder: Path) -> list[InputValue]:
    for group in facts.instructions:
        files: dict[Path, InputValue] = {}
        for name in group:
            _gather(workspace, folder / name, files, sent=name not in facts.loads_itself)
        if files:
            return list(files.values())
    return []


def _read(workspace: Workspace, path: Path) -> bytes | None:
    place = workspace.locate(path)
    if not isinstance(place, Path):
        if place and len(place) > MAX_INPUT:
            raise TooLarge(MAX_INPUT)
        return place
    if not place.resolve().is_relative_to(workspace.root) or not place.is_file():
        return None
    return read_limited(place, MAX_INPUT)


def _gather(
    workspace: Workspace, path: Path, files: dict[Path, InputValue], *, sent: bool, hops: int = 0
) -> None:
    """Add a file and its `@path` imports to `files`. Nothing outside the worktree is read."""
    root = workspace.root
    try:
        real = path.resolve()
        if real in files or not real.is_relative_to(root):
            return
        if (data := _read(workspace, path)) is None:
            return
        text = decode_text(data)
    except (OSError, ValueError, RuntimeError) as error:
        if hops:
            return  # what follows an @ need not be an import
        raise RunError("input", f"the instruction file {path} cannot be used: {error}") from None
    name = real.relative_to(root) if hops else path.relative_to(root)
    files[real] = InputValue(str(name), "instructions", text, path=path, sent=sent)
    if hops < _MAX_HOPS and (hops or path.name == "CLAUDE.md"):
        targets = dict.fromkeys(_IMPORT.findall(_CODE.sub("", text)))
        if len(targets) > _MAX_IMPORTS:
            cause = f"the instruction file {path} is over the limit of {_MAX_IMPORTS:,} @ imports"
            raise RunError("input", cause, "put those that name no file in back quotes")
        for target in targets:
            target = target.replace("\\ ", " ").rstrip(".,;:)")
            _gather(workspace, path.parent / target, files, sent=sent, hops=hops + 1)
