"""Keep a set-up from installing its checkout, which is soon removed, into a user's environment."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from agister.common.errors import RunError
from agister.engine.check_start.make import make_scripts
from agister.engine.check_start.model import CommandContext
from agister.engine.check_start.probe import probe_outside_a_run
from agister.engine.isolation.other_checkouts import OtherCheckouts
from agister.engine.isolation.python_imports import origin_of
from agister.engine.isolation.shared_installs import refuse_shared_install
from agister.engine.workspace.command_scripts import read_start

_FIX = "have the set-up make a .venv in the checkout and install with .venv/bin/pip"
_MAKE = re.compile(r"(?<![\w/.-])make ([\w-]+)")
_SCRIPT = re.compile(r"(?<![\w/.-])(?:(?:ba)?sh +|(?=[\w.-]+/))([\w./-]+)")


def refuse_before(setup: str, env: Mapping[str, str], others: OtherCheckouts) -> None:
    """Raise if the command would do that, or a make target or shell script that it names."""
    root = others.root

    def recipe(found: re.Match[str]) -> str:
        scripts = make_scripts([found[1]], CommandContext(root, root, {}, probe_outside_a_run))
        lines = [script.text for script in scripts] if isinstance(scripts, list) else []
        return "\n".join([found[0], *lines, ""]) if lines else found[0]

    def script(found: re.Match[str]) -> str:
        text = read_start(root / found[1])
        is_shell = found[1].endswith(".sh") or re.match(r"#!.*\b(?:ba)?sh\b", text)
        return f"{text}\n" if text and is_shell else found[0]

    try:
        for text in (setup, _SCRIPT.sub(script, _MAKE.sub(recipe, setup))):
            refuse_shared_install(text, env, others, ())
    except RunError as error:
        raise RunError(error.kind, error.cause, _FIX) from None


def refuse_after(env: Mapping[str, str], root: Path) -> None:
    """Raise if it did so in a way that could not be read beforehand. Nothing else would tell."""
    for prefix in _installed_from(root, env):
        cause = f"the set-up installed its checkout into your environment {prefix}"
        again = f"{shlex.quote(str(prefix / 'bin/python'))} -m pip install -e ."
        mend = f"run `{again}` in your worktree to point that at your own code again, then {_FIX}"
        raise RunError("worktree", cause, mend)


def _installed_from(root: Path, env: Mapping[str, str]) -> Iterator[Path]:
    for prefix in dict.fromkeys(Path(each).parent for each in os.get_exec_path(env) if each):
        if not prefix.resolve().is_relative_to(root):
            sources = map(_source_of, prefix.glob("lib/python3*/*-packages/*"))
            if any(source and source.resolve().is_relative_to(root) for source in sources):
                yield prefix


def _source_of(entry: Path) -> Path | None:
    if entry.suffix == ".egg-link":  # from `setup.py develop`, which older pips run
        return entry.parent / read_start(entry).partition("\n")[0]
    return origin_of(entry)[0] if entry.suffix == ".dist-info" else None
