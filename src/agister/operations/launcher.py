"""Start a run for a server. It gets a process of its own, and goes on if the server stops."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_BUG
from agister.common.text import one_line
from agister.record.model import Record
from agister.record.request import Request
from agister.record.store import Store


class _Said(msgspec.Struct):
    run_id: str | None = None
    error: str = ""
    exit_code: int = EXIT_BUG


def confine_files(request: Request, directory: Path) -> Request:
    """The request as made in `directory`, by a caller who may read nothing outside its worktree."""
    return msgspec.structs.replace(request, cwd=str(directory), dir=None, confined=True)


def start_detached(request: Request, home: Path, locks: Sequence[int] = ()) -> Record:
    """Blocks until the run is admitted or refused. Raises AgisterError if no run was recorded.

    The runner shares `locks` until then, in case this process dies first.
    """
    done = subprocess.run(
        [sys.executable, "-P", "-m", "agister.cli.requested", str(home)],
        input=msgspec.json.encode(request),
        capture_output=True,
        cwd="/",
        pass_fds=locks,
        start_new_session=True,
    )
    try:
        said = msgspec.json.decode(done.stdout, type=_Said)
    except msgspec.DecodeError:
        last_words = one_line(done.stderr.decode(errors="replace")[-300:], 300)
        said = _Said(error=f"the runner could not start: {last_words}")
    if said.run_id is None:
        error = AgisterError(said.error)
        error.exit_code = said.exit_code
        raise error
    return Store(home).read(said.run_id)
