"""Run one step of any kind: its condition, its events, its runner and its `on_failure`."""

from functools import partial
from typing import assert_never

from agister.common.errors import RunError
from agister.engine.agent.session import AgentSession
from agister.engine.context import RunContext
from agister.engine.errors import restated
from agister.engine.steps.approval import run_approval
from agister.engine.steps.branch import run_branch
from agister.engine.steps.call import CallRunner
from agister.engine.steps.check import CheckRunner
from agister.engine.steps.child import run_child
from agister.engine.steps.command import CommandRunner
from agister.engine.steps.host import StepRunner, condition_holds, wait_to_start
from agister.engine.steps.loops import run_for_each, run_repeat
from agister.engine.steps.on_failure import tolerate
from agister.engine.steps.parallel import run_parallel
from agister.engine.steps.revert import RevertPoint
from agister.engine.steps.scope import Frame, Outcome, Undecided
from agister.plan import model
from agister.plan.computed_numbers import with_numbers
from agister.record import events
from agister.record.journal import storage_error


class Walker:
    """The `StepHost` of a run."""

    def __init__(self, run: RunContext, session: AgentSession | None = None) -> None:
        """`session` is an earlier run's, which this run's only call continues."""
        self.run = run
        self._session = session

    def within(self, fork: RunContext) -> "Walker":
        return Walker(fork)

    async def run_step(
        self, step: model.Step, frame: Frame, previous: Outcome | None = None
    ) -> Outcome:
        return await self.run_with(step, frame, partial(self._dispatch, step, previous))

    async def run_with(self, step: model.BaseStep, frame: Frame, runner: StepRunner) -> Outcome:
        run, name = self.run, frame.prefix + step.node
        try:
            await wait_to_start(run, name, frame.limits)
        except RunError as error:
            return Outcome(error=error)
        run.recorder.emit(events.StepStarted(step.kind), name)
        mark = RevertPoint(run)
        frame = frame._replace(reusable=frame.reusable and step.reusable)
        outcome = await self._attempt(step, name, frame, runner)
        if isinstance(step, model.CallStep) and (outcome.session or outcome.unknown):
            frame.sessions[step.session] = outcome.session or AgentSession(needs=outcome.unknown)
        failure = outcome.error
        if failure and failure.step is None:
            outcome = outcome._replace(error=restated(failure, step=name))
        await self._record_end(step, name, outcome)
        if failure is None or step.on_failure == "stop":
            return outcome
        if frame.limits.can_go_on_after(failure):
            return await tolerate(run, step, name, outcome, mark)
        # `on_failure` allows this failure, so report the limit that stops the run instead.
        stop = frame.limits.reason or failure
        return outcome if stop.kind == failure.kind else outcome._replace(error=stop)

    async def _attempt(
        self, step: model.BaseStep, name: str, frame: Frame, runner: StepRunner
    ) -> Outcome:
        """Run a step if its condition holds, and turn what it raises into an outcome."""
        run, condition = self.run, step.condition
        try:
            if condition and not condition_holds(run, condition, "if", name, step.site, frame):
                return Outcome(skipped=True)
            return await runner(name, frame)
        except RunError as error:
            return Outcome(error=error)
        except OSError as error:  # a task group would wrap it, and it would look like a bug
            failure = storage_error(error)
            run.limits.stop(failure)
            return Outcome(error=failure)
        except Undecided as undecided:
            run.recorder.emit(events.StepUndecided(undecided.step), name)
            run.progress.any_step_not_reused = True
            if step.writes:
                run.progress.first_pending_writer = run.progress.first_pending_writer or name
            return Outcome(unknown=undecided.step)

    async def _dispatch(
        self, step: model.Step, previous: Outcome | None, name: str, frame: Frame
    ) -> Outcome:
        step = with_numbers(step, frame.names)
        match step:
            case model.CallStep():
                return await CallRunner(
                    self.run, step, name, frame, previous or Outcome(), self._session
                ).perform()
            case model.CommandStep(verification=check) if check:
                return await CheckRunner(self.run, step, name, frame, check).perform()
            case model.CommandStep():
                return await CommandRunner(self.run, step, name, frame).perform()
            case model.ApprovalStep():
                return await run_approval(self.run, step, name, frame)
            case model.ChildStep():
                return await run_child(self, step, name, frame)
            case model.CouncilStep():
                from agister.engine.council.step import run_council

                return await run_council(self, step, name, frame)
            case model.ParallelStep(isolate=True):
                from agister.engine.forks.isolate import run_isolated_parallel

                return await run_isolated_parallel(self, step, name, frame)
            case model.ParallelStep():
                return (await run_parallel(self, step, frame.under(name)))[0]
            case model.ForEachStep():
                return await run_for_each(self, step, name, frame)
            case model.BestOfStep():
                from agister.engine.forks.best_of import BestOfRunner

                return await BestOfRunner(self, step, name, frame).perform()
            case model.RepeatStep():
                return await run_repeat(self, step, name, frame)
            case model.BranchStep():
                return await run_branch(self, step, name, frame)
            case _:
                assert_never(step)

    async def _record_end(self, step: model.BaseStep, name: str, outcome: Outcome) -> None:
        recorder = self.run.recorder
        if recorder.journal.is_open(name):  # a call or a command that started has ended itself
            # A group's output only repeats those of its steps, which are already recorded.
            is_group = step.inner and not isinstance(step, model.ChildStep)
            output, error = None if is_group else outcome.output, recorder.stored(outcome.error)
            await recorder.end_step(events.StepEnded(outcome.status, error, output), name)
