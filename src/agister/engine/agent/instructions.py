"""The repository's own instructions for agents, such as AGENTS.md."""

import re
from pathlib import Path

from agister.common.errors import RunError
from agister.common.files import decode_text
from agister.common.sizes import MAX_INPUT, TooLarge, read_limited
from agister.engine.input_records import Value
from agister.engine.workspace.workspace import Workspace
from agister.runtimes.protocol import Capabilities

_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s`])+)")
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")
_MOST_HOPS = 5
_MOST_IMPORTS = 10_000


def instruction_files(
    workspace: Workspace, facts: Capabilities, subpath: str | None = None
) -> list[Value]:
    """The root's, and then those of each folder on the way to where the agent starts."""
    folders = [workspace.root]
    for part in Path(subpath).parts if subpath else ():
        folders.append(folders[-1] / part)
    found = (value for folder in folders for value in _in_folder(workspace, facts, folder))
    return list({value.name: value for value in found}.values())


def _in_folder(workspace: Workspace, facts: Capabilities, folder: Path) -> list[Value]:
    for group in facts.instructions:
        found: dict[Path, Value] = {}
        for name in group:
            _gather(workspace, folder / name, found, sent=name not in facts.loads_itself)
        if found:
            return list(found.values())
    return []


def _read(workspace: Workspace, path: Path) -> bytes | None:
    found = workspace.locate(path)
    if not isinstance(found, Path):
        if found and len(found) > MAX_INPUT:
            raise TooLarge(MAX_INPUT)
        return found
    if not found.resolve().is_relative_to(workspace.root) or not found.is_file():
        return None
    return read_limited(found, MAX_INPUT)


def _gather(
    workspace: Workspace, path: Path, found: dict[Path, Value], *, sent: bool, hops: int = 0
) -> None:
    """A CLAUDE.md imports files as `@path`. Nothing outside the worktree is ever taken."""
    root = workspace.root
    try:
        real = path.resolve()
        if (
            real in found
            or not real.is_relative_to(root)
            or (data := _read(workspace, path)) is None
        ):
            return
        text = decode_text(data)
    except (OSError, ValueError, RuntimeError) as error:
        if hops:
            return  # what follows an @ need not be an import
        raise RunError("input", f"the instruction file {path} cannot be used: {error}") from None
    name = real.relative_to(root) if hops else path.relative_to(root)
    found[real] = Value(str(name), "instructions", text, path=path, sent=sent)
    if hops < _MOST_HOPS and (hops or path.name == "CLAUDE.md"):
        targets = dict.fromkeys(_IMPORT.findall(_CODE.sub("", text)))
        if len(targets) > _MOST_IMPORTS:
            said = f"the instruction file {path} is over the limit of {_MOST_IMPORTS:,} @ imports"
            raise RunError("input", said, "put those that name no file in back quotes")
        for target in targets:
            target = target.replace("\\ ", " ").rstrip(".,;:)")
            _gather(workspace, path.parent / target, found, sent=sent, hops=hops + 1)
