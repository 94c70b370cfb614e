"""The one step of an interactive session: the agent's terminal program, and what it changed."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from agister.common.errors import RunError
from agister.common.secrets.redactor import MARK
from agister.engine.agent import agent_cli
from agister.engine.agent.conversation import env_for_event
from agister.engine.agent.subpath import from_root, pinned
from agister.engine.agent.turn import start_failure
from agister.engine.context import RunContext
from agister.engine.interactive.model import STEP, SessionPlan
from agister.engine.interactive.terminal import handed_over
from agister.engine.limits import Limits
from agister.engine.recorder import definitions_of
from agister.engine.steps.recorded_step import RecordedStep
from agister.engine.steps.scope import Frame, Outcome
from agister.plan.model import CommandStep
from agister.record import events
from agister.record.model import Binding, Cost
from agister.runtimes.protocol import SessionRequest, exit_in_words
from agister.supervisor.process import Program

_LONGEST_RECORDED = 2000  # characters of a variable or an argument
_CTRL_C = (-2, 130)  # a usual way to leave such a program
# To the worktree, a session is a command that may write.
_AS_STEP = CommandStep(
    node=STEP,
    run="",
    env={},
    stdin=None,
    access="read-write",
    timeout=0,
    gives_json=False,
    check=True,
)


async def run_session(run: RunContext, plan: SessionPlan, screen: int, limits: Limits) -> Outcome:
    run.recorder.emit(events.StepStarted("call"), STEP)
    frame = Frame("", {}, limits, {}, frozenset(), reusable=False)
    return await _SessionStep(run, plan, screen, frame).perform()


class _SessionStep(RecordedStep):
    def __init__(self, run: RunContext, plan: SessionPlan, screen: int, frame: Frame) -> None:
        super().__init__(run, _AS_STEP, STEP, frame)
        self._plan = plan
        self._screen = screen
        self._call = call = plan.opened.call if plan.opened else None
        agent = plan.profile.agent
        self._model, self._effort = (call or agent).model, (call or agent).effort
        # The record has the process's variables, but a secret or a long one only in part.
        recorded = call.environment.items() if call else ()
        whole = {n: v for n, v in recorded if MARK not in v and len(v) < _LONGEST_RECORDED}
        self._declared = whole | agent.env

    def prepare(self) -> dict[str, str]:
        return {}

    def announce(self) -> None:
        profile = self._plan.profile
        binding = Binding(
            agent=profile.name,
            runtime=profile.agent.runtime,
            model=self._model,
            model_family=profile.agent.model_family,
            effort=self._effort,
            environment=env_for_event(self.run.recorder, self._declared),
        )
        self.emit_started(binding, None, definitions_of(self._plan.documents), None)

    @asynccontextmanager
    async def _place(self) -> AsyncIterator[tuple[Path, tuple[str, ...]]]:
        """Yield the folder to start in, and the agent's command as seen from there."""
        run, root = self.run, self.run.workspace.root
        command = run.programs.agent_command(self._plan.profile.command)
        if subpath := run.request.agent_subpath:
            async with pinned(root, subpath) as directory:
                yield directory, from_root(command, root)
        else:
            yield root, command

    async def work(self, outer: Limits) -> None:
        run, plan = self.run, self._plan
        agent_cli.locate(plan.profile, run.programs)
        command_for = plan.profile.adapter.CAPABILITIES.interactive
        assert command_for
        assert run.request.interactive
        async with self._place() as (cwd, command):
            env = run.programs.turn_env(STEP, plan.profile, self._declared) | {"PWD": str(cwd)}
            request = SessionRequest(
                command=command,
                cwd=cwd,
                began_in=Path(plan.fork.path, run.request.agent_subpath or "")
                if plan.fork
                else cwd,
                scratch=run.recorder.scratch,
                env=env,
                model=self._model,
                effort=self._effort,
                session=self._call.provider_session_id if self._call else None,
                plans=run.request.interactive.plan,
                context=plan.context,
            )
            argv, own_env, session = command_for(request)
            streams = (0, self._screen, self._screen)
            program = Program(argv, cwd, env | own_env, streams=streams, in_foreground=True)
            outer.check()
            self._record_start(program, request, session)
            await self._hand_over(program, outer)

    def _record_start(self, program: Program, request: SessionRequest, session: str | None) -> None:
        recorder, context = self.run.recorder, request.context.encode()
        told = recorder.write(f"artifacts/message-{STEP}-1.txt", context, STEP) if context else None
        argv = [recorder.redactor.redact_all(word)[:_LONGEST_RECORDED] for word in program.argv]
        recorder.emit(events.TurnStarted(1, "interactive", told, argv, request.session), STEP)
        if self._call and not request.session:
            cause = "the program did not say which session that chat began, so this is a new one"
            recorder.warn(f"{cause}; its own list of sessions has the earlier one", STEP)
        if session:
            recorder.emit(events.SessionStarted(session, self._model), STEP)

    async def _hand_over(self, program: Program, limits: Limits) -> None:
        """Run the program on the terminal. It tells nobody what it spent."""
        run, code, error, cost = self.run, None, None, Cost(None)
        try:
            with handed_over():
                ended = await run.programs.run(program, limits, None, None)
        except (OSError, ValueError) as failure:
            error, cost = start_failure(program, failure), Cost()
        else:
            run.progress.any_program_ran, code = True, ended.code
            if code not in (0, *_CTRL_C):
                error = RunError("provider", f"{program.argv[0]} {exit_in_words(code)}")
            error = limits.reason or error
        status = error.status if error else "completed"
        run.recorder.emit(events.TurnEnded(status, run.recorder.stored(error), code, cost), STEP)
        if error:
            raise error
