"""Find where a Python imports from: by asking it, and from what a check really imported.

Under PYTHONPYCACHEPREFIX, Python writes each module's bytecode to a tree that mirrors its source's
absolute path. That tree is a list of what was imported, and no code is added to the check.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec

from agister.common.processes.blocking import run_child
from agister.delivery.goals.git.state import state_path
from agister.delivery.goals.isolation.other_checkouts import OtherCheckouts
from agister.delivery.goals.model import Goal

_SECONDS = 60
_PRINT_PATH = "import sys; sys.stdout.write('\\0' + '\\0'.join(sys.path))"


class _Origin(msgspec.Struct):
    """An installed package's direct_url.json."""

    url: str
    dir_info: dict[str, bool] | None = None  # only if it was installed from a folder


def import_sources(python: Path, root: Path, env: Mapping[str, str]) -> Iterator[tuple[Path, bool]]:
    """Yield each place that it loads code from, and whether a package was installed from it."""
    try:
        done = run_child([str(python), "-Bc", _PRINT_PATH], cwd=root, env=env, timeout=_SECONDS)
    except OSError:
        return  # then the check cannot run it either
    for folder in (root / name for name in os.fsdecode(done.stdout).split("\0")[1:] if name):
        yield folder, False
        with suppress(OSError):
            for entry in folder.iterdir():
                if entry.is_symlink():
                    yield entry, False
                elif entry.suffix == ".dist-info" and (source := _installed_from(entry)):
                    yield source, True


def _installed_from(metadata: Path) -> Path | None:
    """Return the folder that a package was installed from, as an editable or as a copy."""
    try:
        origin = msgspec.json.decode((metadata / "direct_url.json").read_bytes(), type=_Origin)
    except (OSError, msgspec.DecodeError):
        return None
    return None if origin.dir_info is None else Path(unquote(urlsplit(origin.url).path))


def recording_env(goal: Goal) -> dict[str, str]:
    """Return the variables that make Python write bytecode where no check will delete it."""
    return {"PYTHONPYCACHEPREFIX": str(state_path(goal, "bytecode")), "PYTHONDONTWRITEBYTECODE": ""}


def loaded_from_outside(goal: Goal, others: OtherCheckouts) -> Path | None:
    """Find a module of another checkout that was imported under `recording_env`."""
    tree = state_path(goal, "bytecode")
    one_per_folder = {file.parent: file.name for file in tree.rglob("*.pyc")}
    for folder, name in one_per_folder.items():
        source = Path("/", folder.relative_to(tree), f"{name.partition('.')[0]}.py")
        if others.holder_of(source):
            return source
    return None
