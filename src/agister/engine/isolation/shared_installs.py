"""Refuse a set-up that would install its checkout into a Python environment of the user's.

Their own tests would then import that checkout, and pass whatever their own code does.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from agister.common.errors import RunError
from agister.engine.isolation.other_checkouts import OtherCheckouts
from agister.engine.workspace.command_scripts import read_start

_NOT_A_LIST = r"(?<!\s-[rc])(?<!--requirement)(?<!--constraint)"
_A_FOLDER = rf"\binstall\b.*{_NOT_A_LIST}\s(?:-e|--editable|[\"']?\.(?:[\[/\"'\s]|$))"
_BY_PYTHON = re.compile(rf"\s*(\S*pip[\d.]*|\S*python[\d.]*(?= -m pip))\s.*{_A_FOLDER}")
_INTO_ACTIVE = re.compile(rf"\s*(?:uv pip .*{_A_FOLDER}|(?:poetry|pdm) (?:install|sync)\b)")
# From here on, where it installs cannot be read from the command.
_REDIRECTS = re.compile(r"\b(?:activate|unset|PATH|VIRTUAL_ENV)\b|\s--(?:python|target|prefix)")


def refuse_shared_install(
    setup: str, env: Mapping[str, str], others: OtherCheckouts, copied: Iterable[str]
) -> None:
    """Raise if `setup`, run with `env` in `others.root`, would change another environment."""
    if way := next(chain(_from_copies(others, copied), _from_command(setup, env, others)), None):
        cause = "`setup` was not run, as it could point your own environment at a new checkout"
        fix = (
            "keep environments out of `copy`, and have `setup` in .agister/goals.yaml make a .venv"
            " in the checkout and install with .venv/bin/pip"
        )
        raise RunError("setup", f"{cause}: {way}", fix)


def _from_copies(others: OtherCheckouts, copied: Iterable[str]) -> Iterator[str]:
    for name in copied:
        if name.endswith("/bin/pip") and (path := others.named_in(read_start(others.root / name))):
            yield f"the copied {name} runs {path}"


def _from_command(setup: str, env: Mapping[str, str], others: OtherCheckouts) -> Iterator[str]:
    root, path = others.root, env.get("PATH", os.defpath)
    has_own_on_path = any(Path(folder).is_relative_to(root) for folder in path.split(os.pathsep))
    for command in re.split(r"[;&|\n]+", setup):
        if _REDIRECTS.search(command):
            return
        place = None
        if _INTO_ACTIVE.match(command):
            place = env.get("VIRTUAL_ENV")
        elif (pip := _BY_PYTHON.match(command)) and os.sep in pip[1]:
            place = str((root / pip[1]).parent)
        elif pip and not has_own_on_path and (program := shutil.which(pip[1], path=path)):
            place = str(Path(program).parent)
        if place and not Path(os.path.realpath(place)).is_relative_to(root):
            yield f"it installs the project with {os.path.realpath(place)}"
