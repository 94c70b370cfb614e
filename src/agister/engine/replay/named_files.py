"""The files outside the worktree that a confined repeat may read, as a person named them."""

import os
from pathlib import Path

from agister.engine.inputs import expand_home
from agister.record.model import Record, all_inputs
from agister.record.request import Request

_OF_A_PROCESS = ("/dev/", "/proc/")  # these mean something else to each one that opens them


def named_files(record: Record, was: Request, *, same_params: bool) -> list[str]:
    """Return those that the run read. With `same_params`, add those that it had yet to read.

    Any param may be such a path, so they count only if the caller gives no param of its own.
    """
    if was.confined:
        return was.named_files
    paths = [item.path for item in all_inputs(record) if item.path]
    if same_params:
        typed = (value for name, value in was.params.items() if name not in was.text_params)
        named = (str(Path(was.cwd) / expand_home(each)) for each in typed if isinstance(each, str))
        paths += filter(os.path.isfile, named)
    root = record.in_place.path if record.in_place else was.dir or was.cwd
    return [path for path in dict.fromkeys(paths) if _is_outside(path, root)]


def _is_outside(path: str, root: str) -> bool:
    """Go by the name alone: an agent may have made a link of a path in the worktree."""
    plain = os.path.normpath(path)
    return not (Path(plain).is_relative_to(root) or plain.startswith(_OF_A_PROCESS))
