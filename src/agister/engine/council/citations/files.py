"""Read a file that a member cites, as the run's content has it."""

import os
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError, BadValue
from agister.common.files import MIB, decode_text, digest
from agister.engine.workspace.workspace import Workspace
from agister.research.extract import PDF, extract

MAX_BYTES = 10 * MIB


class Unreadable(Exception):
    """A cited file or source has no text to look in. The message says why."""


class CitedFile(NamedTuple):
    name: str  # from the worktree's root
    data: bytes

    @property
    def digest(self) -> str:
        return digest(self.data)

    def text(self) -> str:
        """Decode it. A PDF can be slow to read, so keep this off the event loop."""
        is_pdf = self.name.lower().endswith(".pdf")
        try:
            return extract(self.data, PDF).text if is_pdf else decode_text(self.data)
        except (AgisterError, BadValue):
            what = "a PDF whose text can be read here" if is_pdf else "UTF-8 text"
            raise Unreadable(f"the file is not {what}") from None


def read_cited(workspace: Workspace, typed: str) -> CitedFile:
    """Read a file inside the worktree. This may run git. Raises Unreadable."""
    try:
        name = _name_in(workspace, workspace.root / typed)
        place = workspace.locate(workspace.root / name)
        if isinstance(place, Path) and place.is_file():  # a pipe would never end
            with place.open("rb") as file:
                place = file.read(MAX_BYTES + 1)
    except (OSError, ValueError):
        raise Unreadable("the file cannot be read") from None
    if not isinstance(place, bytes):
        raise Unreadable("the worktree has no such file")
    if len(place) > MAX_BYTES:
        raise Unreadable(f"the file is over {MAX_BYTES // MIB} MiB")
    return CitedFile(name, place)


def current_digest(workspace: Workspace, name: str) -> str | None:
    """Return the digest that a citation of this file would get now, if it could be cited."""
    try:
        return read_cited(workspace, name).digest
    except Unreadable:
        return None


def _name_in(workspace: Workspace, path: Path) -> str:
    real = Path(os.path.realpath(path))
    for root in (workspace.root, workspace.origin.root):
        if real.is_relative_to(root) and ".git" not in real.relative_to(root).parts:
            return str(real.relative_to(root))
    raise Unreadable("the file is outside the worktree")
