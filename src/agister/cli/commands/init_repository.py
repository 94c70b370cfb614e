"""`agister init --repo`: write the repository's check, and the setup that its goals need."""

import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import yaml

from agister.cli.detect import detect_test_command, has_python, lacks_pytest
from agister.cli.output import confirm, print_note, print_result
from agister.common.advice import agister_command_here, git_command
from agister.common.errors import AgisterError
from agister.common.files import require_directory, write_atomically
from agister.common.jsonvalues import encodable
from agister.engine.check_start import Obstacle, obstacle_before
from agister.engine.project_setup import propose_setup, setup_line
from agister.settings.catalog import Settings
from agister.settings.files import DOCUMENT_SUFFIXES, Ref
from agister.settings.formats.documents import Verification
from agister.settings.layers import FOLDER, find_layers
from agister.worktree.git import NO_GIT, GitError, find_repository

_ABOUT_SETUP = "# Installs the dependencies in each new checkout that a goal makes."


class _Change(NamedTuple):
    path: Path
    added: str
    kept: bytes = b""


def verify_document(command: str, *, python: bool) -> str:
    # The command must leave the content unchanged, and not every repository ignores bytecode.
    env = 'env: {PYTHONDONTWRITEBYTECODE: "1"}\n' if python else ""
    return (
        "# Runs at the worktree's root after the agent's turn. A failure goes back for repair.\n"
        f"{_command_field(command)}\n{env}timeout: 15m\nmax_attempts: 3\n"
    )


def init_repository(directory: Path, command: str | None, home: Path, *, yes: bool) -> None:
    root, command = _root_of(directory), (command or "").strip()
    if encodable(command) != command:
        raise AgisterError("--command is not UTF-8 text; convert it")
    changes = []
    if existing := _existing(root, "verifies/repo"):
        command = _keep_check(existing, command, Settings(find_layers(home, root)))
    else:
        command = command or _detect(root)
        _warn_if_it_cannot_start(command, root)
        text = verify_document(command, python=has_python(root))
        changes.append(_Change(root / FOLDER / "verifies/repo.yaml", text))
    if (setup := propose_setup(root, command)) and (change := _setup_change(root, setup)):
        changes.append(change)
    if not changes:
        print_result("nothing to write; edit that file to change the command")
        return
    for path, added, kept in changes:
        lines = (f"    {line}" for line in added.splitlines() if line)
        print_result("\n".join([f"{'add to ' if kept else 'create '} {path}", *lines]))
    them = "it" if len(changes) == 1 else "them"
    confirm(f"Write {them}?", yes=yes)
    for path, added, kept in changes:
        path.parent.mkdir(parents=True, exist_ok=True)
        mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
        write_atomically(path.resolve(), kept + added.encode(), mode=mode)
    example = agister_command_here("run", "implement_default", "--text", "brief=What to change")
    print_result(f"wrote {them}; next: {example}")


def _root_of(directory: Path) -> Path:
    require_directory(directory)
    if (repository := find_repository(directory.resolve())) is None:
        fix = f"run this inside one, or `{git_command(directory.resolve(), 'init')}` first"
        said = f"{directory.resolve()} is in no git worktree; {fix}"
        raise GitError(said if shutil.which("git") else NO_GIT)
    return repository.root


def _existing(root: Path, stem: str) -> Path | None:
    paths = (root / FOLDER / f"{stem}{suffix}" for suffix in DOCUMENT_SUFFIXES)
    return next(filter(Path.exists, paths), None)


def _command_field(command: str) -> str:
    return f"command: {json.dumps(command, ensure_ascii=False)}"


def _keep_check(existing: Path, asked: str, settings: Settings) -> str:
    """Return the command that the document has."""
    found = settings.get(Ref("verify", "repo"))
    command = found.value.command if found and isinstance(found.value, Verification) else ""
    if asked and asked != command:
        raise AgisterError(
            f"{existing} exists, and init never overwrites; edit its command, or delete it first"
        )
    print_result(f"keep (exists)  {existing}")
    return command


def _detect(root: Path) -> str:
    if (command := detect_test_command(root)) is None:
        fix = agister_command_here("init", "--repo")
        raise AgisterError(
            f"found no make, pytest, npm, cargo or go tests in {root}; "
            f"name the test command with `{fix} --command '...'`"
        )
    return command


def _warn_if_it_cannot_start(command: str, root: Path) -> None:
    obstacle = obstacle_before(command, root, os.environ)
    if lacks_pytest(command):
        obstacle = Obstacle("pytest is neither on PATH nor importable by python3", "install it")
    if obstacle:
        fix = f"before a run, {obstacle.fix}, or use another command"
        print_note(f"warning: `{command}` cannot start: {obstacle.reason}; {fix}")


def _setup_change(root: Path, setup: str) -> _Change | None:
    """Add the line to goals.yaml, unless that has a setup, or would mean something else with it."""
    added = f"{_ABOUT_SETUP}\n{setup_line(setup)}\n"
    if (path := _existing(root, "goals")) is None:
        return _Change(root / FOLDER / "goals.yaml", added)
    kept = path.read_bytes()
    added = added if kept.endswith(b"\n") or not kept else f"\n{added}"
    added = added.replace("\n", "\r\n") if b"\r\n" in kept else added
    before = _fields(kept) if path.suffix != ".toml" else None
    wanted = None if before is None or "setup" in before else before | {"setup": setup}
    if wanted and _fields(kept + added.encode()) == wanted:
        return _Change(path, added, kept)
    if before is None or before.get("setup") != setup:
        print_result(f"keep (exists)  {path}\n    the setup that fits this repository is: {setup}")
    return None


def _fields(data: bytes) -> dict[object, object] | None:
    try:
        fields = yaml.safe_load(data)
    except (yaml.YAMLError, ValueError, RecursionError):
        return None
    return {} if fields is None else fields if isinstance(fields, dict) else None
