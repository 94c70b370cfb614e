"""Find the agent CLIs, and ask them for their versions."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from agister.common.advice import path_from_here
from agister.common.errors import Fix, RunError
from agister.engine.limits import Limits
from agister.plan.model import ResolvedAgent
from agister.supervisor.capture import BoundedLog
from agister.supervisor.executor import Executor, find_executor
from agister.supervisor.process import Program
from agister.worktree.git import Repository

_PROBE_SECONDS = 20


def locate(
    profile: ResolvedAgent, root: Path, env: Mapping[str, str], executor: Executor | None = None
) -> str:
    """Return the path of an agent's program. Raises RunError if it cannot be started."""
    program = profile.command[0]
    name = str(root / program) if os.sep in program else program
    if path := (executor or find_executor()).locate(name, {**env, **profile.agent.env}):
        return path
    problem = "is not installed or not on PATH"
    fixes: list[str | Fix] = ["install it", "correct the agent's command"]
    if (root / program).is_file() and os.sep in program:
        problem, fixes = "is not executable", [f"run `chmod +x {path_from_here(root, program)}`"]
    elif " " in program and len(profile.command) == 1:
        fixes = ["a command given as one string is one word, so write its arguments as a list"]
    elif install := profile.adapter.FACTS.install:
        fixes = [f"install it with `{install}`", Fix("choose another agent with {option}", "agent")]
    raise RunError("runtime", f"agent {profile.name} runs `{program}`, which {problem}", *fixes)


def check_committed(profile: ResolvedAgent, repository: Repository, revision: str) -> None:
    """Refuse an agent whose script differs from that revision's.

    With settings from a revision, a change must not replace the agent that judges it.
    """
    from agister.worktree.commit_files import CommitPath

    root = repository.root
    committed = CommitPath.root_of(repository, repository.require_commit(revision))
    for name in _paths_named(profile.command, root):
        was = (committed / name).read_bytes() if (committed / name).is_file() else None
        if repository.file_differs(name, was):
            cause = f"agent {profile.name} runs {name}, which is not as it is in {revision}"
            fix = "have the agent run a copy outside the worktree"
            raise RunError("worktree", cause, fix, field="settings_from")


def _paths_named(command: tuple[str, ...], root: Path) -> list[str]:
    """List the worktree's paths that a word, or the value of a `--flag=value`, could name."""
    words = command if os.sep in command[0] else command[1:]  # a bare program comes from PATH
    texts = [*words, *(word.partition("=")[2] for word in words)]
    paths = [
        Path(settle(root / text))
        for text in texts
        if text and "\0" not in text
        for settle in (os.path.normpath, os.path.realpath)
    ]
    return [*dict.fromkeys(str(p.relative_to(root)) for p in paths if root in p.parents)]


class Probed(NamedTuple):
    code: int | None  # None if it could not start
    stdout: str = ""
    stderr: str = ""


async def probe(
    profile: ResolvedAgent,
    arguments: tuple[str, ...],
    root: Path,
    env: Mapping[str, str],
    run_id: str,
    limits: Limits,
    executor: Executor | None,
) -> Probed:
    """Run an agent's CLI briefly, with no model."""
    stdout, stderr = BoundedLog(64 * 1024), BoundedLog(64 * 1024)
    program = Program([*profile.command, *arguments], root, {**env, **profile.agent.env})
    with limits.narrowed(timeout=_PROBE_SECONDS) as own:
        try:
            ended = await (executor or find_executor()).run(
                program, run_id, own.stopped, stdout.feed, stderr.feed
            )
        except OSError:
            return Probed(None)
    return Probed(ended.code, stdout.text(), stderr.text())


async def probe_version(
    profile: ResolvedAgent,
    root: Path,
    env: Mapping[str, str],
    run_id: str,
    limits: Limits,
    executor: Executor | None = None,
) -> str | None:
    """Ask an agent's CLI for its version. Any failure only leaves it unknown."""
    probed = await probe(profile, ("--version",), root, env, run_id, limits, executor)
    version = re.search(r"\d+\.\d+\.\d+[\w.+-]{0,40}", probed.stdout.strip().partition("\n")[0])
    return version[0] if version and probed.code == 0 else None


def version_warning(
    profile: ResolvedAgent, primitives: list[str], version: str | None
) -> str | None:
    items = profile.mapping.primitives.items
    runtime = profile.agent.runtime
    if version is None:
        return f"`{profile.command[0]} --version` gave no version, so {runtime} is unverified"
    unverified = [
        name for name in primitives if not version.startswith(tuple(items[name].verified))
    ]
    if not unverified:
        return None
    known = sorted({prefix for name in unverified for prefix in items[name].verified})
    tried = (
        ", ".join(f"{prefix}x" if prefix.endswith(".") else prefix for prefix in known) or "none"
    )
    return (
        f"{runtime} {version} is unverified for {', '.join(unverified)} (verified: {tried}), "
        "so they may grant more or less than the plan says"
    )
