"""Tell a check that cannot start from one that fails. No agent is worth paying for the first.

Each reason is a clause such as "pytest is not installed, or not on PATH", with no advice.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

from agister.engine.check_start.model import Obstacle, Place, Script
from agister.engine.check_start.output import obstacle_in_output
from agister.engine.check_start.walk import first_obstacle

__all__ = [
    "Obstacle",
    "obstacle_after",
    "obstacle_before",
]


def obstacle_before(command: str, root: Path, env: Mapping[str, str]) -> Obstacle | None:
    """Find what would keep the command from starting in `root`, without running it."""
    return first_obstacle(Script(command, Place(root, root, env)))


def obstacle_after(
    command: str,
    root: Path,
    env: Mapping[str, str],
    exit_code: int,
    output: str,
    changed: Collection[str] = (),
) -> Obstacle | None:
    """Find what kept a failed command from starting.

    `changed` holds the paths that the agent changed. An agent that broke the check's own
    script, Makefile or package.json can mend it, so that is an ordinary failure.
    """
    if exit_code == 0:
        return None
    script = Script(command, Place(root, root, env))
    found = first_obstacle(script) or obstacle_in_output(script, exit_code, output)
    return None if found is None or found.is_caused_by(changed) else found
