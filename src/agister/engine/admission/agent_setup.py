"""What an agent's CLI lacks on this machine: a working sandbox, or parts of its configuration."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from agister.common.errors import RunError
from agister.common.text import listing, one_line
from agister.engine.admission.agent_programs import probe
from agister.engine.errors import restated
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.plan.model import Binding, ResolvedAgent
from agister.runtimes.protocol import LeftOut, Place
from agister.supervisor.executor import Executor
from agister.worktree.git import GitError, Repository, git, line


async def sandbox_trouble(
    profile: ResolvedAgent,
    root: Path,
    env: Mapping[str, str],
    run_id: str,
    limits: Limits,
    executor: Executor | None = None,
) -> RunError | None:
    """Return the error of a CLI whose sandbox cannot start. Other failures are ignored."""
    sandbox = profile.adapter.FACTS.sandbox
    if sandbox is None or set(sandbox.unused_by) & set(profile.command):
        return None
    probed = await probe(profile, sandbox.probe, root, env, run_id, limits, executor)
    if probed.code and (failure := re.search(sandbox.failure, probed.stderr)):
        cause = f"the sandbox of {profile.command[0]} cannot start ({one_line(failure[0], 300)})"
        return RunError("runtime", f"{cause}, so it could run no command", *sandbox.fixes)
    return None


async def check_sandboxes(programs: Programs, bindings: Iterable[Binding], limits: Limits) -> None:
    """Refuse agents whose sandbox cannot start: they would answer without reading anything."""
    profiles = {
        (b.profile.command, tuple(b.profile.agent.env.items())): b.profile
        for b in bindings
        if (sandbox := b.profile.adapter.FACTS.sandbox)
        and not set(sandbox.unused_by) & set(b.permissions.primitives)
    }
    for profile in profiles.values():
        trouble = await sandbox_trouble(
            profile, programs.root, programs.env, programs.run_id, limits, programs.executor
        )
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


def left_out(profile: ResolvedAgent, place: Place, *, guards: bool) -> list[str]:
    """Say, for each config file, which guards (or which other settings) the agent runs without."""
    find = profile.adapter.FACTS.left_out
    by_file: dict[Path, list[LeftOut]] = {}
    for item in find(place) if find else ():
        if item.is_guard == guards:
            by_file.setdefault(item.file, []).append(item)
    program = Path(profile.command[0]).name
    return [
        f"{program} runs without this from {file}: {listing((item.name for item in items), 30)}"
        for file, items in by_file.items()
    ]
