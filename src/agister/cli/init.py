"""`agister init` and `agister init --repo`."""

import json
import shutil
from argparse import Namespace
from pathlib import Path

from agister.cli.detect import detect_test_command, has_python, why_it_cannot_run
from agister.cli.install import offer
from agister.cli.output import command_line, confirm, emit, tell
from agister.common.errors import AgisterError
from agister.common.files import require_directory, write_atomically
from agister.common.home import find_home
from agister.common.jsonvalues import encodable
from agister.runtimes import adapter_named
from agister.settings.files import DOCUMENT_SUFFIXES
from agister.settings.install import Installation, plan_init
from agister.settings.layers import FOLDER
from agister.worktree.git import NO_GIT, GitError, find_repository

EXAMPLES = Path(__file__).parent.parent / "examples"
RUNTIMES = {"claude": "claude-code", "codex": "codex"}
# Aider is left out: it has no shell, which the implementer requires.
OTHERS = ("opencode", "pi", "gemini", "vibe")
DEFAULT_AGENT = "agents/default.yaml"


def init(args: Namespace) -> int:
    home = find_home(args.home)
    if args.repo:
        _init_repository(Path(args.dir or "."), args.command, home, yes=args.yes)
    elif args.command is not None or args.dir is not None:
        raise AgisterError("--command and --dir set up a repository; add --repo")
    else:
        _init_home(home, yes=args.yes)
    return 0


def plan_examples(home: Path, default: str) -> Installation:
    runtime = f"runtime: {RUNTIMES.get(default, default)}"
    text = (EXAMPLES / DEFAULT_AGENT).read_text().replace("runtime: claude-code", runtime)
    return plan_init(home, EXAMPLES, {DEFAULT_AGENT: text.encode()})


def _init_home(home: Path, *, yes: bool) -> None:
    installed = [name for name in (*RUNTIMES, *OTHERS) if shutil.which(name)]
    default = installed[0] if installed else "claude"
    installation = plan_examples(home, default)
    offer(installation, yes=yes, must_pass=False)  # the files that home keeps may not fit the rest
    if any(change.path == DEFAULT_AGENT for change in installation.changes):
        found = " and ".join(installed) or "no agent CLI"
        runtime = RUNTIMES.get(default, default)
        emit(f"found {found}; the default agent runs on {runtime} (see {home / DEFAULT_AGENT})")
    if not installed:
        commands = (f"`{adapter_named(runtime).FACTS.install}`" for runtime in RUNTIMES.values())
        emit(f"install one with {' or '.join(commands)}")
    emit(f"next, in a repository: {command_line(home, 'init', '--repo')}")


def verify_document(command: str, *, python: bool) -> str:
    # The command must leave the content unchanged, and not every repository ignores bytecode.
    env = 'env: {PYTHONDONTWRITEBYTECODE: "1"}\n' if python else ""
    return (
        "# Runs at the worktree's root after the agent's turn. A failure goes back for repair.\n"
        f"{_command_field(command)}\n{env}timeout: 15m\nmax_attempts: 3\n"
    )


def _command_field(command: str) -> str:
    return f"command: {json.dumps(command, ensure_ascii=False)}"


def _keep(existing: Path, command: str) -> None:
    if command and _command_field(command) not in existing.read_text(errors="replace").splitlines():
        raise AgisterError(
            f"{existing} exists, and init never overwrites; edit its command, or delete it first"
        )
    emit(f"keep (exists)  {existing}\nnothing to write; edit that file to change the command")


def _detect(root: Path) -> str:
    name_it = "name the test command with `agister init --repo --command '...'`"
    if (command := detect_test_command(root)) is None:
        raise AgisterError(f"found no make, pytest, npm, cargo or go tests in {root}; {name_it}")
    if why := why_it_cannot_run(root, command):
        fix = "install it before a run, or use another command"
        tell(f"warning: `{command}` would fail every verification, since {why}; {fix}")
    return command


def _init_repository(directory: Path, command: str | None, home: Path, *, yes: bool) -> None:
    require_directory(directory)
    if (repository := find_repository(directory.resolve())) is None:
        said = (
            f"{directory.resolve()} is in no git worktree; run this inside one, or `git init` first"
        )
        raise GitError(said if shutil.which("git") else NO_GIT)
    path = repository.root / FOLDER / "verifies/repo.yaml"
    command = (command or "").strip()
    for existing in filter(Path.exists, map(path.with_suffix, DOCUMENT_SUFFIXES)):
        _keep(existing, command)
        return
    command = command or _detect(repository.root)
    if encodable(command) != command:
        raise AgisterError("--command is not UTF-8 text; convert it")
    text = verify_document(command, python=has_python(repository.root))
    emit("\n".join([f"create  {path}", *(f"    {line}" for line in text.splitlines())]))
    confirm("Write it?", yes=yes)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode(), mode=0o666)
    example = command_line(home, "run", "implement_default", "--text", "brief=What to change")
    emit(f"wrote it; next: {example}")
