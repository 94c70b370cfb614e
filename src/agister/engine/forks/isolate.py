"""`isolate: true`: give each step or item of a group a fork, then adopt them in declared order."""

from collections.abc import Awaitable, Callable
from functools import partial

from agister.common.errors import RunError
from agister.engine.forks.adoption import adopt, has_conflicted, notice_edits
from agister.engine.forks.group import ForkGroup
from agister.engine.steps.host import StepHost
from agister.engine.steps.parallel import combine, fails_group, run_many
from agister.engine.steps.scope import Frame, Outcome, Undecided, first_unknown
from agister.plan import model
from agister.plan.expressions.evaluate import holds


def will_start(step: model.Step, frame: Frame) -> bool:
    """Tell whether a step gets past its `if`. One that does not needs no fork."""
    try:
        return step.condition is None or holds(step.condition, frame.names)
    except (RunError, Undecided):
        return False  # running it records that


async def run_isolated_parallel(
    host: StepHost, step: model.ParallelStep, name: str, frame: Frame
) -> Outcome:
    run, inside, group = host.run, frame.under(name), IsolatedGroup(host, step, name, frame)
    await group.begin()

    async def start(inner: model.Step) -> Outcome:
        own = inside._replace(sessions={})
        if not will_start(inner, own):
            return await host.run_step(inner, own)
        return await group.run(inner.node, lambda forked: forked.run_step(inner, own))

    is_fatal, width = partial(fails_group, run, step.require, inside), step.max_parallel
    ended = await run_many(run, frame.limits, step.steps, start, width or len(step.steps), is_fatal)
    outcomes = {inner.node: outcome for inner, outcome in zip(step.steps, ended, strict=True)}
    await group.adopt(outcomes)
    return combine(run, outcomes, step.require, inside)


class IsolatedGroup:
    """Its entries are known by their nodes, or by their item numbers."""

    def __init__(
        self, host: StepHost, step: model.ParallelStep | model.ForEachStep, name: str, frame: Frame
    ) -> None:
        self._host, self._name, self._frame, self._writes = host, name, frame, step.writes
        self._forks = ForkGroup(host, name, frame.limits, goes_on=step.require == "any")

    async def begin(self) -> None:
        await self._forks.begin()

    async def run(self, entry: str, work: Callable[[StepHost], Awaitable[Outcome]]) -> Outcome:
        name = f"{self._name}/{entry}"
        # Its patch would conflict again, so it is made anew on what has been adopted since.
        afresh = has_conflicted(self._host.run, name)
        return await self._forks.run(name, lambda forked, _: work(forked), afresh=afresh)

    async def adopt(self, outcomes: dict[str, Outcome]) -> None:
        """Adopt the changes of each entry that did not fail. An adoption that fails, fails it."""
        host, frame, is_first = self._host, self._frame, True
        if not self._writes:
            return
        if unknown := first_unknown(outcomes.values()):
            raise Undecided(unknown)
        for entry, outcome in outcomes.items():
            fork = self._forks.ended.get(f"{self._name}/{entry}")
            if outcome.stops or fork is None or fork.patch is None:
                continue
            adopted = await adopt(host, fork, frame.under(fork.name), is_first=is_first)
            is_first = False
            if adopted.unknown:
                raise Undecided(adopted.unknown)
            if adopted.error:
                outcomes[entry] = Outcome(outcome.output, adopted.error)
                await host.run.recorder.sync()
        if is_first and not frame.limits.reason:
            await notice_edits(host.run, self._name)
