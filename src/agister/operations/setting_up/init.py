"""Plan and check what `init` and `install` write to home, and to a repository's settings."""

import json
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import yaml
from msgspec import structs

from agister.common.advice import agister_command_here, git_command
from agister.common.errors import AgisterError
from agister.common.exact_text import readable
from agister.common.files import require_directory, write_atomically
from agister.engine.check_start.model import Obstacle
from agister.engine.check_start.obstacles import obstacle_before
from agister.engine.project_setup import propose_setup, setup_line
from agister.operations.setting_up.detect_test_command import (
    detect_test_command,
    has_python,
    lacks_pytest,
)
from agister.plan.check import Diagnostic, check_settings
from agister.plan.resolver import Resolver
from agister.settings.catalog import Settings
from agister.settings.files import DOCUMENT_SUFFIXES, Ref
from agister.settings.formats.process import Verification
from agister.settings.install import Files, Installation, plan_init, write_files
from agister.settings.layers import FOLDER, find_layers
from agister.settings.shipped import EXAMPLES, RUNTIMES, SHIPPED, default_agent
from agister.worktree.git import GitError, GitMissing, find_repository

DEFAULT_AGENT = "agents/default.yaml"
BEST_WORKFLOW = "workflows/implement_best.yaml"
_SECOND_TRY = "node: b, uses: process:implement, agent: "
_ABOUT_SETUP = "# Installs the dependencies in each new checkout that a goal makes."


class Addition(NamedTuple):
    """Text to append to a file, which may be new."""

    path: Path
    text: str
    existing: bytes = b""

    def write(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        mode = self.path.stat().st_mode & 0o777 if self.path.exists() else 0o666
        write_atomically(self.path.resolve(), self.existing + self.text.encode(), mode=mode)


@dataclass
class RepositorySetup:
    additions: list[Addition] = field(default_factory=list)
    kept: dict[Path, str | None] = field(default_factory=dict)  # each with the setup that it lacks
    warning: str | None = None


def plan_examples(home: Path, program: str, rival: str = "default") -> Installation:
    """Plan to install the examples, with a default agent that runs `program`.

    The agent `rival` competes with it in implement_best.
    """
    best = (EXAMPLES / BEST_WORKFLOW).read_text()
    best = best.replace(f"{_SECOND_TRY}default", f"{_SECOND_TRY}{rival}")
    return plan_init(
        home, EXAMPLES, {DEFAULT_AGENT: default_agent(program), BEST_WORKFLOW: best.encode()}
    )


def rival_among(installed: list[str], home: Path) -> str:
    """Name the agent of the first installed program that the default agent does not run."""
    own = _existing_runtime(home) or RUNTIMES[installed[0] if installed else "claude"]
    return next((program for program in installed if RUNTIMES[program] != own), "default")


def _existing_runtime(home: Path) -> str | None:
    document = Settings(find_layers(home, None)).get(Ref("agent", "default"))
    is_own = document and document.value and document.sources[0].layer != SHIPPED
    return document.value.runtime if document and is_own else None


def problems_after(installation: Installation) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Return all the problems that home would have, and those of them that the install brings."""
    problems = _problems(installation.result())
    if not problems:
        return [], []
    written = {change.path for change in installation.changes}
    known = {(p.file, p.field, p.message) for p in _problems(installation.seen)}
    new = [p for p in problems if p.file in written or (p.file, p.field, p.message) not in known]
    return problems, new


def _problems(files: Files) -> list[Diagnostic]:
    """Check the files in a temporary home, and give the problems with paths relative to it."""
    with tempfile.TemporaryDirectory(prefix="agister-staged-") as staged:
        write_files(Path(staged), files)
        report = check_settings(Resolver(Settings(find_layers(Path(staged), None))))

    def relative(text: str) -> str:
        return text.replace(f"{staged}/", "")

    return [
        structs.replace(
            p,
            file=relative(p.file),
            message=relative(p.message),
            cause=p.cause and relative(p.cause),
            fix=p.fix and relative(p.fix),
        )
        for p in report.problems
    ]


def plan_repository(home: Path, directory: Path, command: str | None) -> RepositorySetup:
    """Plan a repository's verification and its goals' setup. Nothing that it has is replaced."""
    root, command, plan = _root_of(directory), (command or "").strip(), RepositorySetup()
    if readable(command) != command:
        raise AgisterError("--command is not UTF-8 text", "convert it")
    existing = _existing(root, "verifies/repo")
    if existing:
        command = _existing_command(existing, command, Settings(find_layers(home, root)))
        plan.kept[existing] = None
    else:
        command = command or _detect(root)
        plan.warning = _start_warning(command, root)
        text = verify_document(command, python=has_python(root))
        plan.additions.append(Addition(root / FOLDER / "verifies/repo.yaml", text))
    setup = propose_setup(root, command)
    if setup:
        _add_setup(plan, root, setup)
    return plan


def verify_document(command: str, *, python: bool) -> str:
    # The command must leave the content unchanged, and not every repository ignores bytecode.
    env = 'env: {PYTHONDONTWRITEBYTECODE: "1"}\n' if python else ""
    return (
        "# Runs at the worktree's root after the agent's turn. A failure goes back for repair.\n"
        f"command: {json.dumps(command, ensure_ascii=False)}\n{env}timeout: 15m\nmax_attempts: 3\n"
    )


def _root_of(directory: Path) -> Path:
    require_directory(directory)
    directory = directory.resolve()
    repository = find_repository(directory)
    if repository:
        return repository.root
    if not shutil.which("git"):
        raise GitMissing
    fix = f"run this inside one, or `{git_command(directory, 'init')}` first"
    raise GitError(f"{directory} is in no git worktree", fix)


def _existing(root: Path, stem: str) -> Path | None:
    paths = (root / FOLDER / f"{stem}{suffix}" for suffix in DOCUMENT_SUFFIXES)
    return next(filter(Path.exists, paths), None)


def _existing_command(path: Path, asked: str, settings: Settings) -> str:
    """Return the command of the repository's verification. Refuse if another was asked for."""
    document = settings.get(Ref("verify", "repo"))
    check = document and document.value
    command = check.command if isinstance(check, Verification) else ""
    if asked and asked != command:
        cause = f"{path} exists, and init never overwrites"
        raise AgisterError(cause, "edit its command", "delete it first")
    return command


def _detect(root: Path) -> str:
    command = detect_test_command(root)
    if command is None:
        init = agister_command_here("init", "--repo")
        fix = f"name the test command with `{init} --command '...'`"
        raise AgisterError(f"found no make, pytest, npm, cargo or go tests in {root}", fix)
    return command


def _start_warning(command: str, root: Path) -> str | None:
    obstacle = obstacle_before(command, root, os.environ)
    if lacks_pytest(command):
        obstacle = Obstacle("pytest is neither on PATH nor importable by python3", "install it")
    if obstacle is None:
        return None
    fix = f"before a run, {obstacle.fix}, or use another command"
    return f"`{command}` cannot start: {obstacle.reason}; {fix}"


def _add_setup(plan: RepositorySetup, root: Path, setup: str) -> None:
    """Append `setup` to goals.yaml, unless that has one, or would mean something else with it."""
    text, path = f"{_ABOUT_SETUP}\n{setup_line(setup)}\n", _existing(root, "goals")
    if path is None:
        plan.additions.append(Addition(root / FOLDER / "goals.yaml", text))
        return
    existing = path.read_bytes()
    if existing and not existing.endswith(b"\n"):
        text = f"\n{text}"
    if b"\r\n" in existing:
        text = text.replace("\n", "\r\n")
    before = _fields(existing) if path.suffix != ".toml" else None
    wanted = None if before is None or "setup" in before else before | {"setup": setup}
    if wanted and _fields(existing + text.encode()) == wanted:
        plan.additions.append(Addition(path, text, existing))
    elif before is None or before.get("setup") != setup:
        plan.kept[path] = setup


def _fields(data: bytes) -> dict[object, object] | None:
    try:
        fields = yaml.safe_load(data)
    except (yaml.YAMLError, ValueError, RecursionError):
        return None
    return {} if fields is None else fields if isinstance(fields, dict) else None
