"""Start a run's agents, commands and checks through its executor, in the right environment."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from agister.common.errors import RunError
from agister.common.home import find_home
from agister.common.secrets.forge_logins import tokens_for_model, without_forge_tokens
from agister.common.threads import await_on_loop
from agister.engine.check_start.model import ProbeResult, ProbeRunner
from agister.engine.limits import Limits
from agister.engine.sandbox.enclosure import Enclosure, RunSandboxes
from agister.runtimes import ADAPTERS
from agister.supervisor.capture import BoundedLog
from agister.supervisor.confinement import SandboxError
from agister.supervisor.executor import Executor, find_executor
from agister.supervisor.process import Exit, Program, Sink
from agister.worktree.git import REDIRECTS

if TYPE_CHECKING:
    from agister.engine.isolation.own_code import OwnCode
    from agister.plan.resolved import ResolvedAgent

_MAX_PROBE_OUTPUT = 64 * 1024
_NOT_INHERITED = frozenset(
    (
        *REDIRECTS,
        *("AGISTER_TURN", "AGISTER_OUTPUT_SCHEMA", "AGISTER_TOKEN"),
        *(name for markers in ADAPTERS.values() for name in markers),
    )
)


def inherited_env() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}


class Programs:
    def __init__(self, root: Path, run_id: str = "", executor: Executor | None = None) -> None:
        self.executor = executor or find_executor()
        self.run_id = run_id or f"probe{os.getpid()}"  # marks the processes, also outside a run
        self.root = root
        self.env = inherited_env()
        self.versions: dict[tuple[str, ...], str | None] = {}  # of agent CLIs, by command
        self.agent_overrides: dict[str, str] = {}  # in a fork, what an agent's CLI needs unchanged
        self.own_code: OwnCode | None = None  # in a fork

    @cached_property
    def sandboxes(self) -> RunSandboxes:
        """What its sandboxes share. A run sets its own."""
        return RunSandboxes(find_home())

    def env_for(self, step: str, declared: Mapping[str, str]) -> dict[str, str]:
        own = {"PWD": str(self.root), "AGISTER_RUN_ID": self.run_id, "AGISTER_STEP": step}
        return {**self.env, **declared, **own}

    def agent_command(self, command: tuple[str, ...]) -> tuple[str, ...]:
        """Take an agent's program from the user's checkout, if a fork lacks it as it is ignored."""
        if self.own_code and os.sep in command[0] and not os.path.lexists(self.root / command[0]):
            return (str(self.own_code.users_root / command[0]), *command[1:])
        return command

    def agent_env(self, declared: Mapping[str, str]) -> dict[str, str]:
        return {**self.env, **self.agent_overrides, **declared}

    def turn_env(
        self,
        step: str,
        profile: "ResolvedAgent",
        declared: Mapping[str, str],
        named: Sequence[str] = (),
    ) -> dict[str, str]:
        """A forge's token is left out, unless the settings or a pattern in `named` ask for it."""
        env, agent = self.env_for(step, self.agent_env(declared)), profile.agent
        needed = tokens_for_model(profile.command[0], agent.model, env)
        return without_forge_tokens(env, [*declared, *named, *agent.forge_tokens, *needed])

    def check_env(self, step: str, declared: Mapping[str, str]) -> dict[str, str]:
        recording = self.own_code.recording if self.own_code else {}
        return self.env_for(step, {**recording, **declared})

    async def run(
        self,
        program: Program,
        limits: Limits,
        stdout: Sink | None,
        stderr: Sink | None,
        enclosure: Enclosure | None = None,
    ) -> Exit:
        """Run a program until it ends or `limits` stop it. Raises OSError if it cannot start.

        If its sandbox fails, this stops `limits` with that reason.
        """
        if enclosure is None:
            return await self.executor.run(program, self.run_id, limits.stopped, stdout, stderr)
        from agister.engine.sandbox.confine import confined  # few runs need it

        root = self.root if program.cwd.is_relative_to(self.root) else program.cwd
        try:
            async with confined(program, enclosure, root, self.sandboxes) as inside:
                ended = await self.run(inside, limits, stdout, stderr)
        except SandboxError as error:
            limits.stop(RunError("runtime", f"the sandbox failed: {error.cause}", error.fix))
        except RunError as error:
            limits.stop(error)
        else:
            if ended.exceeded is None:
                return ended
            name = ended.exceeded
            cause = (
                f"the sandbox ended it at its {name} limit of {getattr(enclosure.settings, name)}"
            )
            limits.stop(RunError("command", cause, f"raise `sandbox.{name}`"))
            return ended._replace(stopped=True)
        return Exit(None, True, [])

    async def probe(
        self, program: Program, seconds: float, limits: Limits, *, confine: bool = True
    ) -> ProbeResult | None:
        """Run a program that answers a question. Returns None if it gives no answer in time."""
        stdout, stderr = BoundedLog(_MAX_PROBE_OUTPUT), BoundedLog(_MAX_PROBE_OUTPUT)
        sandbox = self.sandboxes.of_probes if confine else None
        enclosure = Enclosure(sandbox, programs=program.argv[:1]) if sandbox else None
        with limits.narrowed(timeout=seconds) as own:
            try:
                ended = await self.run(program, own, stdout.feed, stderr.feed, enclosure)
            except (OSError, ValueError):
                return None
        if ended.stopped or ended.code is None:
            return None
        return ProbeResult(ended.code, stdout.text(), stderr.text())

    def probe_runner(self, limits: Limits) -> ProbeRunner:
        """Return `probe` for code that runs in a worker thread."""
        return lambda program, seconds: await_on_loop(self.probe(program, seconds, limits))
