"""Find where a Python imports from: by asking it, and from what a check really imported.

Under PYTHONPYCACHEPREFIX, Python writes each module's bytecode to a tree that mirrors its source's
absolute path. That tree is a list of what was imported, and no code is added to the check.
"""

import ast
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec

from agister.common.durations import show_duration
from agister.common.processes.blocking import Stopped
from agister.engine.check_start.model import ProbeRunner
from agister.engine.isolation.other_checkouts import OtherCheckouts
from agister.supervisor.process import Program

_SECONDS = 60
# As literals, since a path need not be UTF-8.
_PRINT_PATH = "import sys; sys.stdout.write(''.join('\\0%r' % name for name in sys.path))"


class _Origin(msgspec.Struct):
    """An installed package's direct_url.json."""

    url: str
    dir_info: dict[str, bool] | None = None  # only if it was installed from a folder


def import_sources(
    python: Path, root: Path, env: Mapping[str, str], run_probe: ProbeRunner
) -> Iterator[tuple[Path, bool]]:
    """Yield each place that it loads code from, and whether a package was installed from it."""
    for folder in (root / name for name in _search_path(python, root, env, run_probe) if name):
        yield folder, False
        with suppress(OSError):
            for entry in folder.iterdir():
                if entry.is_symlink():
                    yield entry, False
                elif entry.suffix == ".dist-info" and (source := origin_of(entry)[0]):
                    yield source, True


def _search_path(
    python: Path, root: Path, env: Mapping[str, str], run_probe: ProbeRunner
) -> Iterator[str]:
    """Yield its `sys.path`, or nothing if it cannot start: then the check cannot run it either."""
    started = time.monotonic()
    answer = run_probe(Program([str(python), "-Bc", _PRINT_PATH], root, env), _SECONDS)
    if answer is None and time.monotonic() - started >= _SECONDS:
        limit = show_duration(_SECONDS)
        raise Stopped("timeout", f"{python} did not finish in {limit}, so it was ended")
    for literal in answer.stdout.split("\0")[1:] if answer else ():
        with suppress(SyntaxError, ValueError):
            yield str(ast.literal_eval(literal))


def origin_of(metadata: Path) -> tuple[Path | None, bool]:
    """Return the folder that a package was installed from, if any, and whether as an editable."""
    try:
        origin = msgspec.json.decode((metadata / "direct_url.json").read_bytes(), type=_Origin)
    except (OSError, msgspec.DecodeError):
        return None, False
    if origin.dir_info is None:
        return None, False
    return Path(unquote(urlsplit(origin.url).path)), origin.dir_info.get("editable", False)


def recording_env(tree: Path) -> dict[str, str]:
    """Return the variables that make Python write bytecode under `tree`, outside the checkout."""
    return {"PYTHONPYCACHEPREFIX": str(tree), "PYTHONDONTWRITEBYTECODE": ""}


def loaded_from_outside(tree: Path, others: OtherCheckouts) -> Path | None:
    """Find a module of another checkout that was imported under `recording_env`."""
    one_per_folder = {file.parent: file.name for file in tree.rglob("*.pyc")}
    for folder, name in one_per_folder.items():
        source = Path("/", folder.relative_to(tree), f"{name.partition('.')[0]}.py")
        if others.holder_of(source):
            return source
    return None
