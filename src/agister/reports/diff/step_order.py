"""Steps in the workflow's order, whatever the order in which they ran."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agister.record.model import Record


class StepOrder(NamedTuple):
    steps: list[str]  # of both runs, each group before what it holds; passes and items too
    moved: set[str]  # those that have another place among the siblings that both runs have


def order_of(a: Record, b: Record) -> StepOrder:
    one, two = _siblings(a), _siblings(b)
    order, waiting = StepOrder([], set()), [""]
    while waiting:
        parent = waiting.pop()
        order.steps.append(parent)
        order.moved.update(_moved(one[parent], two[parent]))
        waiting += reversed(_merged(one[parent], two[parent]))
    return order


def _siblings(record: Record) -> defaultdict[str, dict[str, None]]:
    """List each group's children in the order they started, which is the declared order.

    What has a fork starts when that is ready, so those are put in a fixed order.
    """
    children: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for name in (*(s.step for s in record.steps), *(call.step for call in record.calls)):
        while name and name not in children[parent := name.rpartition("/")[0]]:
            children[parent][name] = None
            name = parent
    for parent in {fork.name.rpartition("/")[0] for fork in record.forks if "/" in fork.name}:
        children[parent] = dict.fromkeys(sorted(children[parent], key=_fixed_place))
    for state in record.steps:
        if state.kind == "best_of":
            children[state.step] = dict.fromkeys(sorted(children[state.step], key=_fixed_place))
    return children


def _fixed_place(name: str) -> tuple[bool, bool, int, str]:
    """Put numbers in order, then names, then the judge and the adoption."""
    own = name.rpartition("/")[2]
    return own == "_adopt", not own.isdecimal(), int(own) if own.isdecimal() else 0, own


def _merged(one: dict[str, None], two: dict[str, None]) -> list[str]:
    """Merge two orders. A step that only the second has goes before the next shared one."""
    before: dict[str, list[str]] = {}
    extra: list[str] = []
    for name in two:
        if name in one:
            before[name], extra = extra, []
        else:
            extra.append(name)
    return [*(step for name in one for step in (*before.get(name, ()), name)), *extra]


def _moved(one: dict[str, None], two: dict[str, None]) -> Iterator[str]:
    pairs = zip((n for n in one if n in two), (n for n in two if n in one), strict=True)
    return (first for first, second in pairs if first != second)
