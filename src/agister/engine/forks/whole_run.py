"""`run --worktree`: run the whole workflow in a fork, and adopt nothing."""

from typing import Any

from agister.engine.errors import restated
from agister.engine.forks.group import ForkGroup
from agister.engine.limits import Limits
from agister.engine.steps.child import run_workflow
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Outcome
from agister.plan.model import Plan
from agister.record.model import RUN_FORK


async def run_workflow_in_fork(
    host: StepHost, plan: Plan, params: dict[str, Any], limits: Limits
) -> Outcome:
    group = ForkGroup(host, RUN_FORK, limits, goes_on=False)
    await group.begin()
    outcome = await group.run(
        RUN_FORK, lambda forked, _: run_workflow(forked, plan, params, limits)
    )
    if outcome.error and outcome.error.step == RUN_FORK:
        return outcome._replace(error=restated(outcome.error))
    return outcome
