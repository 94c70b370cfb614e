"""Walk a plan's steps."""

import asyncio
from collections.abc import Sequence
from typing import Any

from agister.common.errors import RunError
from agister.engine.agent.session import Session
from agister.engine.context import RunContext
from agister.engine.errors import restated
from agister.engine.input_records import record_inputs
from agister.engine.inputs import Values, with_defaults
from agister.engine.limits import Limits
from agister.engine.steps import groups
from agister.engine.steps.call import Call
from agister.engine.steps.command import Command
from agister.engine.steps.scope import Frame, Outcome, Undecided
from agister.engine.workspace.content_tracker import Mark
from agister.plan import model
from agister.plan.expressions.syntax import Expression, holds, render, render_text, values_read
from agister.record import events
from agister.record.journal import storage_error
from agister.record.model import Approval


class Walker:
    def __init__(self, run: RunContext, session: Session | None = None) -> None:
        """`session` is the one that the run's only call goes on in."""
        self.run = run
        self._session = session

    async def workflow(
        self,
        plan: model.Plan,
        params: dict[str, Any],
        limits: Limits,
        name: str | None = None,
        *,
        reusable: bool = True,
    ) -> Outcome:
        """The run's own workflow, or with a `name` a child."""
        own = model.steps_in(plan.steps, children=False)
        continued = frozenset(s.session for s in own if isinstance(s, model.CallStep) and s.goes_on)
        names = {**self._values(plan, params, name).names, "steps": {}}
        frame = Frame(f"{name}/" if name else "", names, limits, {}, continued, reusable)
        outcome, ended = await self.sequence(plan.steps, frame)
        if outcome.stops:
            return outcome
        if plan.output is None:
            return Outcome(outcome.output, unknown=outcome.unknown)
        try:
            return Outcome(render(plan.output, names | {"steps": groups.for_expressions(ended)}))
        except Undecided as undecided:
            return Outcome(unknown=undecided.step)
        except RunError as error:
            return Outcome(error=restated(error, prefix=f"the output of {plan.name}: "))

    def _values(self, plan: model.Plan, params: dict[str, Any], name: str | None) -> Values:
        run = self.run
        values = Values(run.inputs, params, plan.forms, run.history.values(name))
        for value_name, source in plan.input.values.items():
            values.add(value_name, source)
        if values.resolved:
            record_inputs(run.recorder, values.resolved, name)
        for value in values.resolved:
            if value.source == "git.diff" and not value.value:
                run.recorder.warn(f"{value.name} is empty: nothing differs from the base", name)
        return values

    async def sequence(
        self, steps: Sequence[model.Step], frame: Frame
    ) -> tuple[Outcome, dict[str, Outcome]]:
        """The outcome of the last step that ran, and of each by its node."""
        visible = dict(frame.names["steps"])
        frame = frame.seeing(steps=visible)
        last = previous = Outcome()
        ended: dict[str, Outcome] = {}
        for step in steps:
            if isinstance(step, model.ParallelStep) and not step.node:
                previous, nodes = await groups.fan_out(self, step, frame)
            else:
                previous = await self.step(step, frame, previous)
                nodes = {step.node: previous}
            ended |= nodes
            visible |= groups.for_expressions(nodes)
            last = last if previous.skipped else previous
            if previous.stops:
                break
        return last, ended

    async def step(self, step: model.Step, frame: Frame, previous: Outcome) -> Outcome:
        run, name = self.run, frame.prefix + step.node
        try:
            await self.wait_for_turn(name, frame.limits)
        except RunError as error:
            return Outcome(error=error)
        run.recorder.emit(events.StepStarted(step.kind), name)
        mark = run.tracker.mark()
        frame = frame._replace(reusable=frame.reusable and step.reusable)
        outcome = await self._attempt(step, name, frame, previous)
        if isinstance(step, model.CallStep) and (outcome.session or outcome.unknown):
            frame.sessions[step.session] = outcome.session or Session(needs=outcome.unknown)
        if (failure := outcome.error) and failure.step is None:
            outcome = outcome._replace(error=restated(failure, step=name))
        self._end(step, name, outcome)
        if failure is None or step.on_failure == "stop":
            return outcome
        if frame.limits.can_go_on_after(failure):
            return await self.go_on(step, name, outcome, mark)
        # The run would have gone on past this failure, so what stops it is the cause.
        stop = frame.limits.reason or failure
        return outcome if stop.kind == failure.kind else outcome._replace(error=stop)

    async def wait_for_turn(self, name: str, limits: Limits) -> None:
        await asyncio.sleep(0)  # or a loop of skipped steps would keep out timeouts and signals
        limits.check()
        if await self.run.control.unpaused(limits, name):
            self.run.ignored.is_in_doubt = True
            await self.run.tracker.look_again(name)

    async def _attempt(
        self, step: model.Step, name: str, frame: Frame, previous: Outcome
    ) -> Outcome:
        try:
            if step.condition and not self.condition(step.condition, "if", name, step.site, frame):
                return Outcome(skipped=True)
            return await self._perform(step, name, frame, previous)
        except RunError as error:
            return Outcome(error=error)
        except OSError as error:  # a task group would wrap it, and it would pass for a bug
            self.run.limits.stop(failure := storage_error(error))
            return Outcome(error=failure)
        except Undecided as undecided:
            return self.undecided(step, name, undecided)

    def _end(self, step: model.Step, name: str, outcome: Outcome) -> None:
        run = self.run
        if run.recorder.journal.is_open(name):  # a call or a command that started has ended itself
            keeps_output = isinstance(step, model.ChildStep | model.ApprovalStep)
            output = outcome.output if keeps_output else None
            run.recorder.emit(
                events.StepEnded(outcome.status, run.recorder.stored(outcome.error), output), name
            )

    def undecided(self, step: model.Step, name: str, undecided: Undecided) -> Outcome:
        self.run.recorder.emit(events.StepUndecided(undecided.step), name)
        self.run.progress.any_step_not_reused = True
        if step.writes:
            self.run.progress.first_pending_writer = self.run.progress.first_pending_writer or name
        return Outcome(unknown=undecided.step)

    async def go_on(self, step: model.Step, name: str, failed: Outcome, mark: Mark) -> Outcome:
        run = self.run
        reverts = step.on_failure == "revert" and step.writes
        if reverts:
            run.tracker.warn_of_deleted_repositories(mark, name)
        if reverts and (why := run.tracker.why_not_revert(mark)):
            run.recorder.warn(f"{why} during this step, so its changes cannot be taken back", name)
            return failed
        run.recorder.emit(events.StepTolerated(), name)
        try:
            if reverts:
                await run.tracker.revert(name, mark.edits)
        except RunError as error:
            return Outcome(failed.output, restated(error, prefix=f"{failed.error}; ", step=name))
        how = "its changes were taken back and the run goes on" if reverts else "the run goes on"
        run.recorder.warn(f"did not complete, so {how}: {failed.error}", name)
        return failed._replace(tolerated=True)

    def condition(
        self, expression: Expression, field: str, name: str, site: str, frame: Frame
    ) -> bool:
        result = holds(expression, frame.names)
        values = {
            key: self.run.recorder.for_event(value)
            for key, value in values_read(expression, frame.names).items()
        }
        self.run.recorder.emit(
            events.ConditionEvaluated(field, expression.source, values, result, site), name
        )
        return result

    async def _perform(
        self, step: model.Step, name: str, frame: Frame, previous: Outcome
    ) -> Outcome:
        match step:
            case model.CallStep():
                return await Call(self.run, step, name, frame, previous, self._session).perform()
            case model.CommandStep():
                return await Command(self.run, step, name, frame).perform()
            case model.ChildStep():
                return await self._child(step, name, frame)
            case model.ApprovalStep():
                return await self._approval(step, name, frame)
            case model.CouncilStep():
                from agister.engine.council.step import convene

                return await convene(self, step, name, frame)
        return await groups.perform(self, step, name, frame)

    async def _child(self, step: model.ChildStep, name: str, frame: Frame) -> Outcome:
        run, plan = self.run, step.plan
        if run.progress.first_pending_writer:
            raise Undecided(run.progress.first_pending_writer)
        params = with_defaults(plan.input.params, render(step.given, frame.names))
        run.recorder.emit(
            events.ChildStarted(
                plan.name, {k: self.run.recorder.for_event(v) for k, v in params.items()}
            ),
            name,
        )
        with frame.limits.narrowed(
            f"workflow {plan.name}", plan.timeout, plan.max_cost_usd, scope="workflow"
        ) as limits:
            limits.carry(*run.history.spent(name))
            return await self.workflow(plan, params, limits, name, reusable=frame.reusable)

    async def _approval(self, step: model.ApprovalStep, name: str, frame: Frame) -> Outcome:
        run = self.run
        question = run.recorder.redactor.redact_known(render_text(step.question, frame.names))
        answer = run.history.approval(name, question)
        if run.request.dry_run:
            run.progress.any_step_not_reused = True
            run.recorder.emit(events.StepWouldRun(), name)
            return Outcome(unknown=name)
        if answer := answer or run.overrides.approval(name):
            run.recorder.emit(events.ApprovalRequested(question, answered=True), name)
            run.recorder.emit(events.ApprovalAnswered(answer.decision or "", answer.reason), name)
        else:
            answer = await self._ask(step, name, question, frame.limits)
        output = {"decision": answer.decision, "reason": answer.reason}
        if answer.decision == "approved":
            return Outcome(output)
        because = f": {answer.reason}" if answer.reason else ""
        return Outcome(output, RunError("rejected", f"the approval was rejected{because}"))

    async def _ask(
        self, step: model.ApprovalStep, name: str, question: str, outer: Limits
    ) -> Approval:
        run = self.run
        # A question is no reason to drop work.
        if run.request.rewind or not run.tracker.must_go_back:
            await run.tracker.sync_worktree(name)
        run.progress.any_step_not_reused = True
        try:
            with run.ignored.waiting(), outer.narrowed("the approval", step.timeout) as limits:
                return await run.control.ask(name, question, limits)
        finally:
            await run.tracker.look_again(name)
