"""Find what keeps a check from starting: before it runs, or from how it failed."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from agister.engine.check_start.model import CommandContext, Obstacle, ProbeRunner, Script
from agister.engine.check_start.output import obstacle_in_output, starts_files
from agister.engine.check_start.probe import probe_outside_a_run
from agister.engine.check_start.python import INTERPRETER
from agister.engine.check_start.shell import ASSIGNMENT, leading_commands
from agister.engine.check_start.walk import SHELLS, WRAPPERS, first_obstacle, is_read_to_its_end

# What these start or load is not all found by reading the command.
_LAUNCHERS = frozenset({*SHELLS, *WRAPPERS, "eval", "exec", "node", "npx", "poetry", "uv"})
# Any program may be a wrapper. This is an argument that could name a program or a plug-in.
_PROGRAM_NAME = re.compile(r"(?!(?:test|check)$)(?:.*/\.?bin/)?[A-Za-z][\w-]*")


def obstacle_before(
    command: str, root: Path, env: Mapping[str, str], run_probe: ProbeRunner = probe_outside_a_run
) -> Obstacle | None:
    """Find what would keep the command from starting in `root`, without running it."""
    return first_obstacle(Script(command, CommandContext(root, root, env, run_probe)))


def only_a_run_can_tell(
    command: str, root: Path, env: Mapping[str, str], run_probe: ProbeRunner = probe_outside_a_run
) -> bool:
    """Whether running the command could show an obstacle that `obstacle_before` misses."""
    script = Script(command, CommandContext(root, root, env, run_probe))
    if is_read_to_its_end(script):
        return False
    commands, is_whole = leading_commands(command)
    if not is_whole or len(commands) != 1 or starts_files(script):
        return True
    words = commands[0].words
    if any(not word.is_literal or Path(word.text).name in _LAUNCHERS for word in words):
        return True
    program, *arguments = [w.text for w in words if not ASSIGNMENT.fullmatch(w.text)] or [""]
    is_python = INTERPRETER.fullmatch(Path(program).name)  # it was asked for its module
    return not is_python and any(map(_PROGRAM_NAME.fullmatch, arguments))


def obstacle_shown(
    command: str,
    root: Path,
    env: Mapping[str, str],
    exit_code: int,
    output: str,
    run_probe: ProbeRunner = probe_outside_a_run,
) -> Obstacle | None:
    """Find the obstacle that a run's own output shows."""
    script = Script(command, CommandContext(root, root, env, run_probe))
    return obstacle_in_output(script, exit_code, output) if exit_code else None


def obstacle_after(
    command: str,
    root: Path,
    env: Mapping[str, str],
    exit_code: int,
    output: str,
    changed: Collection[str] = (),
    run_probe: ProbeRunner = probe_outside_a_run,
) -> Obstacle | None:
    """Find what kept a failed command from starting.

    `changed` holds the paths that the agent changed. An agent that broke the check's own
    script, Makefile or package.json can mend it, so that is an ordinary failure.
    """
    if exit_code == 0:
        return None
    script = Script(command, CommandContext(root, root, env, run_probe))
    obstacle = first_obstacle(script) or obstacle_in_output(script, exit_code, output)
    return None if obstacle is None or obstacle.is_caused_by(changed) else obstacle
