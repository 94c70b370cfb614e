"""Which branches of the tested workflows no test took."""

from collections.abc import Iterator

from msgspec import Struct

from agister.plan import model
from agister.record import events
from agister.record.model import Record


class Branch(Struct, frozen=True):
    workflow: str
    step: str
    branch: str


def _branch(site: str, words: str) -> Branch:
    workflow, _, step = site.rpartition(":")
    return Branch(workflow, step, words)


def _condition(result: bool) -> str:
    return "when its if is true" if result else "when its if is false"


def _arm(number: int | None) -> str:
    return f"arm {number}" if number else "when no arm fits"


def _stop(reason: str) -> str:
    return f"stopping by {reason}"


def _branches(step: model.Step) -> Iterator[str]:
    if step.condition:
        yield from map(_condition, (True, False))
    if isinstance(step, model.BranchStep):
        yield from map(_arm, range(1, len(step.arms) + 1))
        if step.arms[-1].condition:
            yield _arm(None)
    if isinstance(step, model.RepeatStep) and step.until:
        yield from map(_stop, ("until", "max"))


class Coverage:
    """Observes the runs of tests, and notes each branch that they take."""

    def __init__(self) -> None:
        self.workflows: set[str] = set()
        self._offered: dict[Branch, None] = {}
        self._taken: set[Branch] = set()

    def offer(self, plan: model.Plan) -> None:
        self.workflows.add(plan.name)
        for step in model.steps_in(plan.steps):
            self._offered |= dict.fromkeys(_branch(step.site, words) for words in _branches(step))

    def __call__(self, event: events.Event, record: Record) -> None:
        match event:
            case events.ChildStarted():
                self.workflows.add(event.workflow)
            case events.ConditionEvaluated(field="if"):
                self._taken.add(_branch(event.site, _condition(event.result)))
            case events.BranchTaken():
                self._taken.add(_branch(event.site, _arm(event.arm)))
            case events.LoopStopped():
                self._taken.add(_branch(event.site, _stop(event.stopped)))

    def not_taken(self) -> list[Branch]:
        return [branch for branch in self._offered if branch not in self._taken]
