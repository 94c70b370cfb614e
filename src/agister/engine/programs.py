"""Find the agent CLIs, and ask them for their versions."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from agister.common.errors import RunError
from agister.engine.limits import Limits
from agister.plan.model import Profile
from agister.supervisor.capture import BoundedLog
from agister.supervisor.process import Program, supervise

_PROBE_SECONDS = 20


def locate(profile: Profile, root: Path, env: Mapping[str, str]) -> str:
    program = profile.command[0]
    path = profile.agent.env.get("PATH", env.get("PATH"))
    if found := shutil.which(str(root / program) if os.sep in program else program, path=path):
        return found
    said = "is not installed or not on PATH"
    fix = "install it, or correct the agent's command"
    if (root / program).is_file() and os.sep in program:
        said, fix = "is not executable", f"run chmod +x {program}"
    elif " " in program and len(profile.command) == 1:
        fix = "a command given as one string is one word, so write its arguments as a list"
    elif install := profile.adapter.FACTS.install:
        fix = f"install it with `{install}`, or choose another agent with --agent"
    raise RunError("runtime", f"agent {profile.name} runs `{program}`, which {said}; {fix}")


async def probe_version(
    profile: Profile, root: Path, env: Mapping[str, str], run_id: str, limits: Limits
) -> str | None:
    """A probe only observes: whatever goes wrong, the version is just unknown."""
    output = BoundedLog(64 * 1024)
    program = Program([*profile.command, "--version"], root, {**env, **profile.agent.env})
    with limits.narrowed(timeout=_PROBE_SECONDS) as own:
        try:
            ended = await supervise(program, run_id, own.stopped, output.feed, lambda chunk: None)
        except OSError:
            return None
    found = re.search(r"\d+\.\d+\.\d+[\w.+-]{0,40}", output.text().strip().partition("\n")[0])
    return found[0] if found and ended.code == 0 else None


def version_warning(profile: Profile, primitives: list[str], version: str | None) -> str | None:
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
    tried = ", ".join(prefix + "x" * prefix.endswith(".") for prefix in known) or "none"
    return (
        f"{runtime} {version} is unverified for {', '.join(unverified)} (verified: {tried}), "
        "so they may grant more or less than the plan says"
    )
