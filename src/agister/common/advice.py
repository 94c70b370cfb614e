"""Spell the commands that messages advise, so that they work when pasted where the user typed.

Advice that drops the user's `--home` or `--dir` acts on another home, or another repository.
"""

import os
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

# A process carries out one command line, and an error can arise in any layer or thread of it.
_given: dict[str, str | None] = {}


def remember_flags(home: str | None, directory: str | list[str] | None) -> None:
    """Note the `--home` and `--dir` that the user typed. Those of `serve` name no one place."""
    _given.update({"--home": home, "--dir": directory if isinstance(directory, str) else None})


def agister_command(*words: str) -> str:
    """Spell a command that reaches the same home."""
    return shlex.join(("agister", *_flag("--home"), *words))


def agister_command_here(*words: str) -> str:
    """Spell a command that takes `--dir`, and reaches the same home and directory."""
    return agister_command(*words, *_flag("--dir"))


def agister_command_in(directory: str, *words: str) -> str:
    """Spell a command that takes `--dir`, for a directory that the user may not be in."""
    return agister_command(*words, *(() if _is_current(Path(directory)) else ("--dir", directory)))


def git_command(root: Path, *words: str) -> str:
    """Spell a command for the worktree at `root`. Its paths count from that root."""
    return shlex.join(("git", *(() if _is_current(root) else ("-C", str(root))), *words))


def path_from_here(root: Path, name: str) -> str:
    """Quote a path that counts from `root`, so that a shell in the current directory finds it."""
    return shlex.quote(name if _is_current(root) else str(root / name))


def verify_advice(folder: Path) -> str:
    """Point to the command that says how the run in `folder` is damaged."""
    return f"see `{agister_command('runs', 'verify', str(folder))}`"


def stash_command(root: Path, needed: Iterable[str]) -> str:
    """Spell a stash of all changes but the `needed` settings and inputs, which may be untracked."""
    kept = {"".join(path.partition(".agister/")[:2]).rstrip("/") for path in needed}
    others = ("--", ".", *(f":!{path}" for path in sorted(kept))) if kept else ()
    return git_command(root, "stash", "-u", *others)


def extra_advice(extra: str) -> str:
    """Say how to add an extra to this very Python. The `pip` on PATH is seldom its own."""
    from importlib.util import find_spec

    python, wanted = shlex.quote(sys.executable), f'pip install ".[{extra}]"'
    command = f"{python} -m {wanted}" if find_spec("pip") else f"uv {wanted} --python {python}"
    return f"run `{command}` in a clone of Agister"


def _is_current(folder: Path) -> bool:
    try:
        return folder.samefile(".")
    except OSError:
        return False


def _flag(name: str) -> tuple[str, ...]:
    value = _given.get(name)
    return (name, os.path.abspath(os.path.expanduser(value))) if value else ()  # noqa: PTH100, PTH111
