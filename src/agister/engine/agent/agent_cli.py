"""Examine an agent's CLI on this machine: its path, version, sandbox and configuration."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agister.common.advice import path_from_here
from agister.common.errors import Fix, RunError
from agister.common.text import listing, one_line
from agister.engine.check_start.model import ProbeResult
from agister.engine.errors import restated
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.plan.resolved import AgentBinding, ResolvedAgent
from agister.runtimes.protocol import ConfigPlace, LeftOut
from agister.supervisor.process import Program
from agister.worktree.git import GitError, Repository, git, line

_PROBE_SECONDS = 20


def locate(profile: ResolvedAgent, programs: Programs) -> str:
    """Return the path of an agent's program. Raises RunError if it cannot be started."""
    program, root = programs.agent_command(profile.command)[0], programs.root
    name = str(root / program) if os.sep in program else program
    if path := programs.executor.locate(name, programs.agent_env(profile.agent.env)):
        return path
    problem = "is not installed or not on PATH"
    fixes: list[str | Fix] = ["install it", "correct the agent's command"]
    if (root / program).is_file() and os.sep in program:
        problem, fixes = "is not executable", [f"run `chmod +x {path_from_here(root, program)}`"]
    elif " " in program and len(profile.command) == 1:
        fixes = ["a command given as one string is one word, so write its arguments as a list"]
    elif install := profile.adapter.CAPABILITIES.install:
        fixes = [f"install it with `{install}`", Fix("choose another agent with {option}", "agent")]
    raise RunError("runtime", f"agent {profile.name} runs `{program}`, which {problem}", *fixes)


async def _probe(
    profile: ResolvedAgent, arguments: tuple[str, ...], programs: Programs, limits: Limits
) -> ProbeResult | None:
    """Run an agent's CLI briefly, with no model."""
    env = programs.agent_env(profile.agent.env)
    program = Program([*programs.agent_command(profile.command), *arguments], programs.root, env)
    # A program in the worktree may be the work of a sandboxed step.
    found = programs.executor.locate(program.argv[0], env) or ""
    is_in_worktree = not os.path.isabs(found) or Path(found).is_relative_to(programs.root)  # noqa: PTH117
    return await programs.probe(program, _PROBE_SECONDS, limits, confine=is_in_worktree)


async def probe_version(profile: ResolvedAgent, programs: Programs, limits: Limits) -> str | None:
    """Ask an agent's CLI for its version. Any failure only leaves it unknown."""
    probed = await _probe(profile, ("--version",), programs, limits)
    if probed is None or probed.returncode != 0:
        return None
    version = re.search(r"\d+\.\d+\.\d+[\w.+-]{0,40}", probed.stdout.strip().partition("\n")[0])
    return version[0] if version else None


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
    tried = ", ".join(f"{prefix}x" if prefix.endswith(".") else prefix for prefix in known)
    return (
        f"{runtime} {version} is unverified for {', '.join(unverified)} "
        f"(verified: {tried or 'none'}), so they may grant more or less than the plan says"
    )


async def sandbox_trouble(
    profile: ResolvedAgent, programs: Programs, limits: Limits
) -> RunError | None:
    """Return the error of a CLI whose sandbox cannot start. Other failures are ignored."""
    sandbox = profile.adapter.CAPABILITIES.sandbox
    if sandbox is None or set(sandbox.unused_by) & set(profile.command):
        return None
    probed = await _probe(profile, sandbox.probe, programs, limits)
    if probed and probed.returncode and (failure := re.search(sandbox.failure, probed.stderr)):
        cause = f"the sandbox of {profile.command[0]} cannot start ({one_line(failure[0], 300)})"
        return RunError("runtime", f"{cause}, so it could run no command", *sandbox.fixes)
    return None


async def check_sandboxes(
    programs: Programs, bindings: Iterable[AgentBinding], limits: Limits
) -> None:
    """Refuse agents whose sandbox cannot start: they would answer without reading anything."""
    profiles = {
        (b.profile.command, tuple(b.profile.agent.env.items())): b.profile
        for b in bindings
        if (sandbox := b.profile.adapter.CAPABILITIES.sandbox)
        and not set(sandbox.unused_by) & set(b.permissions.primitives)
        and not b.is_sandboxed  # then Agister's takes the place of its own
    }
    for profile in profiles.values():
        trouble = await sandbox_trouble(profile, programs, limits)
        limits.check()
        if trouble:
            raise restated(trouble, prefix=f"agent {profile.name}: ")


def main_checkout(repository: Repository | None) -> Path | None:
    """Return the checkout that a linked worktree was made from."""
    if repository is None or repository.git_dir == repository.common_dir:
        return None
    common = repository.common_dir
    if common.name == ".git":
        return common.parent
    with suppress(GitError):  # a submodule's repository names its checkout, and a bare one has none
        named = git(repository.root, "config", "--file", str(common / "config"), "core.worktree")
        return (common / line(named)).resolve()
    return None


def left_out(profile: ResolvedAgent, place: ConfigPlace, *, guards: bool) -> list[str]:
    """Say, for each config file, which guards (or which other settings) the agent runs without."""
    find = profile.adapter.CAPABILITIES.left_out
    by_file: dict[Path, list[LeftOut]] = {}
    for item in find(place) if find else ():
        is_left_out = item.part not in profile.agent.inherit
        if is_left_out and item.is_guard == guards and not _is_copy_in_fork(item.file, place):
            by_file.setdefault(item.file, []).append(item)
    program = Path(profile.command[0]).name
    return [
        f"{program} runs without this from {file}: {listing((item.name for item in items), 30)}"
        for file, items in by_file.items()
    ]


def _is_copy_in_fork(file: Path, place: ConfigPlace) -> bool:
    """Whether the user's checkout has the same file, so that no fork need repeat its warning."""
    if place.forked_from is None or not file.is_relative_to(place.root):
        return False
    try:
        return file.read_bytes() == (place.forked_from / file.relative_to(place.root)).read_bytes()
    except OSError:
        return False
