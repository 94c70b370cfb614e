"""`run --worktree`: run the whole workflow in a fork, and adopt nothing."""

from typing import Any

from agister.common.threads import in_thread
from agister.engine.agent.unstartable_checks import examine_checks
from agister.engine.errors import restated
from agister.engine.forks.group import ForkGroup, LiveFork
from agister.engine.limits import Limits
from agister.engine.steps.child import run_workflow
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Outcome
from agister.plan.model import Plan
from agister.record.model import RUN_FORK


async def run_workflow_in_fork(
    host: StepHost, plan: Plan, params: dict[str, Any], limits: Limits
) -> Outcome:
    async def work(forked: StepHost, live: LiveFork | None) -> Outcome:
        run = forked.run
        if live and not (run.history.may_supply_steps or run.overrides.is_test):
            await in_thread(lambda: examine_checks(run, plan, limits))
        return await run_workflow(forked, plan, params, limits)

    group = ForkGroup(host, RUN_FORK, limits, goes_on=False)
    await group.begin()
    outcome = await group.run(RUN_FORK, work)
    if outcome.error and outcome.error.step == RUN_FORK:
        return outcome._replace(error=restated(outcome.error))
    return outcome
