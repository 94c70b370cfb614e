"""The one interface through which a run finds and starts its agents, commands and checks."""

import asyncio
import os
import shutil
from collections.abc import Mapping
from typing import Protocol

from agister.common.errors import AgisterError
from agister.common.text import listing
from agister.supervisor.process import Exit, Program, Sink, supervise

ENTRY_POINT_GROUP = "agister.executors"


class Executor(Protocol):
    def locate(self, program: str, env: Mapping[str, str]) -> str | None:
        """Return the path of the program that would start with that environment, or None."""

    async def run(
        self,
        program: Program,
        run_id: str,
        stop: asyncio.Event,
        stdout: Sink | None,
        stderr: Sink | None,
    ) -> Exit:
        """Run a program until it ends or `stop` is set, and leave none of its processes behind.

        Without `stderr`, both streams go to `stdout` in order. Raises OSError if it cannot start.
        """


class LocalExecutor:
    """Starts programs as children of this process."""

    def locate(self, program: str, env: Mapping[str, str]) -> str | None:
        return shutil.which(program, path=env.get("PATH"))

    run = staticmethod(supervise)


def find_executor() -> Executor:
    """Make the executor that `AGISTER_EXECUTOR` names, or the local one."""
    name = os.environ.get("AGISTER_EXECUTOR") or "local"
    if name == "local":
        return LocalExecutor()
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        names = listing(["local", *sorted(installed.names)])
        cause = f"AGISTER_EXECUTOR names {name!r}, and no installed package has such an executor"
        raise AgisterError(cause, f"choose from {names}")
    try:
        executor: Executor = installed[name].load()()
    except Exception as error:
        cause = f"executor {name!r} cannot be loaded from {installed[name].value} ({error})"
        raise AgisterError(cause, "install its package again", "unset AGISTER_EXECUTOR") from None
    return executor
