"""Walk a plan's steps."""

import asyncio
from typing import Any

from agister.engine.call import Call, Outcome
from agister.engine.context import Run
from agister.engine.conversation import Session
from agister.engine.inputs import Values
from agister.engine.keeping import record_inputs
from agister.engine.limits import Limits
from agister.plan.expressions import render
from agister.plan.model import CallStep, ParallelStep, Plan, Step


class Walker:
    def __init__(self, run: Run, plan: Plan, session: Session | None) -> None:
        self._run = run
        self._plan = plan
        self._session = session
        self._ended: dict[str, Any] = {}
        self._scope: dict[str, Any] = {"steps": self._ended}

    async def walk(self, params: dict[str, Any], outer: Limits) -> Outcome:
        plan = self._plan
        with outer.narrowed("the workflow", plan.timeout, plan.max_cost_usd) as limits:
            self._scope |= self._values(params).names
            outcome = Outcome()
            for step in plan.steps:
                limits.check()
                outcome = await self._step(step, outcome.output, limits)
                if outcome.error:
                    return outcome
        return outcome if plan.output is None else Outcome(render(plan.output, self._scope))

    def _values(self, params: dict[str, Any]) -> Values:
        values = Values(self._run, params, self._plan.forms)
        for name, source in self._plan.input.values.items():
            values.add(name, source)
        if values.resolved:
            record_inputs(self._run, values.resolved, None)
        for value in values.resolved:
            if value.source == "git.diff" and not value.value:
                self._run.warn(f"{value.name} is empty: nothing differs from the base")
        return values

    async def _step(self, step: Step, previous: Any, limits: Limits) -> Outcome:
        if isinstance(step, CallStep):
            call = Call(self._run, step, step.node, self._session)
            outcome = await call.make(self._scope, previous, limits)
            self._ended[step.node] = {"output": outcome.output, "status": outcome.status}
            return outcome
        return await self._together(step, limits)

    async def _together(self, step: ParallelStep, limits: Limits) -> Outcome:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._step(inner, None, limits)) for inner in step.steps]
        outcomes = [task.result() for task in tasks]
        errors = [outcome.error for outcome in outcomes if outcome.error]
        if errors:
            limits.check()
        if errors and (step.require == "all" or len(errors) == len(outcomes)):
            return Outcome(error=errors[0])
        for error in errors:
            self._run.warn(f"did not complete, so the join goes on without it: {error}", error.step)
        return Outcome([self._entry(i.node, o) for i, o in zip(step.steps, outcomes, strict=True)])

    def _entry(self, node: str, outcome: Outcome) -> dict[str, Any]:
        error = self._run.error(outcome.error)
        said = error and {"class": error.kind, "message": error.message}
        return {"node": node, "status": outcome.status, "output": outcome.output, "error": said}
