"""The one interface through which a run finds and starts its agents, commands and checks."""

import asyncio
import os
import shutil
from collections.abc import Mapping
from typing import Protocol

from agister.common.errors import AgisterError
from agister.common.text import listing
from agister.supervisor.confinement import SandboxError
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
        A class is given confined programs only if it sets `holds_confinements = True`.
        """


class LocalExecutor:
    """Starts programs as children of this process."""

    holds_confinements = True

    def locate(self, program: str, env: Mapping[str, str]) -> str | None:
        return shutil.which(program, path=env.get("PATH"))

    async def run(
        self,
        program: Program,
        run_id: str,
        stop: asyncio.Event,
        stdout: Sink | None,
        stderr: Sink | None,
    ) -> Exit:
        if program.confinement is None:
            return await supervise(program, run_id, stop, stdout, stderr)
        from agister.supervisor.sandbox.run import run_confined

        return await run_confined(program, program.confinement, run_id, stop, stdout, stderr)


class _WithoutSandbox:
    """Keeps confined programs from an executor that would start them bare."""

    def __init__(self, name: str, executor: Executor) -> None:
        self._name, self._executor = name, executor

    def locate(self, program: str, env: Mapping[str, str]) -> str | None:
        return self._executor.locate(program, env)

    async def run(
        self,
        program: Program,
        run_id: str,
        stop: asyncio.Event,
        stdout: Sink | None,
        stderr: Sink | None,
    ) -> Exit:
        if program.confinement:
            cause = f"executor {self._name!r} does not declare that it can hold a sandbox"
            raise SandboxError(cause, "unset AGISTER_EXECUTOR")
        return await self._executor.run(program, run_id, stop, stdout, stderr)


def _holds_confinements(executor: Executor) -> bool:
    """Read the executor's declaration. One that it inherits does not cover a `run` of its own."""
    for owner in (executor, *type(executor).__mro__):
        names = getattr(owner, "__dict__", {})
        if "holds_confinements" in names or "run" in names:
            return names.get("holds_confinements") is True
    return False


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
    return executor if _holds_confinements(executor) else _WithoutSandbox(name, executor)
