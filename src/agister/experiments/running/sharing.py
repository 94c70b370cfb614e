"""Which variants may take calls from each other. `engine/sharing/` decides for each call."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import structs

from agister.engine.replay.keys import settings_meanings
from agister.experiments.bundle import Bundle
from agister.experiments.comparison.reading import read_slot
from agister.experiments.model import FrozenVariant, Slot
from agister.experiments.receipts.write import RUNS
from agister.plan.model import CallStep, ChildStep, Plan, Step, steps_in
from agister.settings.frozen import WORKTREE


class Outline(NamedTuple):
    variant: FrozenVariant
    first_calls: set[str]  # as far as they are known before a run
    unkeyed: dict[str, object]  # what bears on a call, and is in no reuse key
    needs_session: bool  # a later step goes on in a first call's session, so it cannot take that
    calls: int


def outline_of(variant: FrozenVariant, plan: Plan) -> Outline:
    children = (step.plan for step in steps_in(plan.steps) if isinstance(step, ChildStep))
    files = variant.settings.items()
    unkeyed: dict[str, object] = {
        "limits": [variant.timeout, variant.max_cost_usd, plan.timeout, plan.max_cost_usd],
        "inner limits": {
            (c.name, c.timeout, c.max_cost_usd) for c in children if c.timeout or c.max_cost_usd
        },
        "service": {path: file for path, file in files if "/service." in path},
        **{path: file for path, file in files if path.startswith(f"{WORKTREE}/")},
    }
    for binding in (binding for call in plan.calls() for binding in call.bindings):
        unkeyed[f"runtime {binding.profile.agent.runtime}"] = binding.profile.mapping
    first = list(_first_calls(plan.steps))
    continued = {call.session for call in plan.calls() if call.goes_on}
    needs_session = any(call.session in continued for call in first)
    return Outline(
        variant, set(map(_signature, first)), unkeyed, needs_session, len([*plan.calls()])
    )


def _first_calls(steps: list[Step]) -> Iterable[CallStep]:
    """Yield the calls of the steps up to the first that always has one."""
    for step in steps:
        calls = [inner for inner in steps_in([step]) if isinstance(inner, CallStep)]
        yield from (call for call in calls if call.reusable)
        if calls and step.condition is None:
            return


def _signature(call: CallStep) -> str:
    profile = call.binding.profile
    return repr((call.node, profile.name, profile.replaced, settings_meanings(call)))


class Sharing:
    def __init__(self, bundle: Bundle, outlines: dict[str, Outline]) -> None:
        self._bundle, self._outlines = bundle, outlines

    def _may_share(self, one: Slot, other: Slot) -> bool:
        a, b = self._outlines[one.variant.name], self._outlines[other.variant.name]
        if a is b:
            return False
        agree = all(a.unkeyed[part] == b.unkeyed[part] for part in a.unkeyed.keys() & b.unkeyed)
        return agree and bool(a.first_calls & b.first_calls)

    def has_fewer_calls(self, variant: FrozenVariant) -> bool:
        """Whether a variant may differ from one that it shares with by the calls that it lacks."""
        own = self._outlines[variant.name]
        longer = (other for other in self._outlines.values() if other.calls > own.calls)
        return any(own.first_calls & other.first_calls for other in longer)

    def chains(self, slots: list[Slot]) -> list[list[Slot]]:
        """Group the slots that must be made one after another, in order to share."""
        chains: list[list[Slot]] = []
        by_trial: dict[tuple[str, int], list[list[Slot]]] = {}
        for slot in slots:
            own = by_trial.setdefault((slot.task.name, slot.repeat), [])
            fitting = (each for each in own if any(self._may_share(slot, s) for s in each))
            if (chain := next(fitting, None)) is None:
                own.append(chain := [])
                chains.append(chain)
            chain.append(slot)
        for chain in chains:  # one that must make its call goes first, for the others to take it
            chain.sort(key=lambda slot: not self._outlines[slot.variant.name].needs_session)
        return chains

    def sources(self, slot: Slot) -> list[str]:
        """List the exported runs of the graded attempts at the same task in the same repeat."""
        found = []
        for outline in self._outlines.values():
            other = structs.replace(slot, variant=outline.variant)
            if not self._may_share(slot, other):
                continue
            reading = read_slot(self._bundle, other)
            if reading.result.outcome in ("passed", "failed") and reading.receipts[-1].runs:
                receipt = reading.receipts[-1]
                folder = self._bundle.attempt_folder(other, receipt.number)
                found.append(str(folder.absolute() / RUNS / receipt.runs[-1]))
        return found
