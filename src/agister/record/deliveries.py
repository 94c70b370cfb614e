"""What became of a run's messages, and which steps one could still reach."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from agister.common.errors import AgisterError
from agister.record import events
from agister.record.aims import EXACT, names_step
from agister.record.fold.tree import Tree
from agister.record.log_cache import Log, log_of
from agister.record.model import LIVE, PlannedStep, Record
from agister.record.store import Store


class Delivery(Struct, kw_only=True):
    number: int  # from 1, as in a call's `messages`
    text: str
    target: str | None  # None is every step
    state: Literal["waiting", "delivered", "never_delivered"]
    calls: list[str]  # those that had it in a turn


class StepTarget(Struct, kw_only=True):
    node: str  # as a target, it means that node in every pass, item and task
    takes_messages: bool  # a command can only be held
    repeats: bool
    state: Literal["coming", "running", "over"]


class Steering(Struct):
    messages: list[Delivery]
    steps: list[StepTarget]


def steering_of(store: Store, log: Log, tree: Tree, record: Record) -> Steering:
    """Fold the events in `tree`, which may be the first part of the log."""
    is_live = record.status in LIVE
    planned = _planned(log, tree) if is_live else []
    calls = _calls_by_message(store, tree, record) if record.messages else {}
    messages = []
    for number, message in enumerate(record.messages, 1):
        got = list(calls.get(number, ()))
        waits = not got and is_live and _can_reach(message.step, planned, tree)
        messages.append(
            Delivery(
                number=number,
                text=message.text,
                target=message.step,
                state="delivered" if got else "waiting" if waits else "never_delivered",
                calls=got,
            )
        )
    return Steering(messages, _targets(planned, tree))


def _planned(log: Log, tree: Tree) -> list[PlannedStep]:
    found = log.events(mark for mark in tree.root.marks if mark.type == "RUN_PLANNED")
    return next((event.steps for event in found if isinstance(event, events.RunPlanned)), [])


def _calls_by_message(store: Store, tree: Tree, record: Record) -> dict[int, dict[str, None]]:
    """A resume keeps the numbers of the messages, so the turns of the runs before it count."""
    sent, seen, earlier = list(_sent(tree)), {record.run_id}, record.request.resume
    with suppress(AgisterError):  # a damaged or deleted one leaves only its copied calls
        while earlier and earlier not in seen:
            seen.add(earlier)
            with log_of(store.folder(earlier)) as older:
                if not older.tree.marks:
                    break
                sent[:0] = _sent(older.tree)
                earlier = older.record(older.tree, ()).request.resume
    calls: dict[int, dict[str, None]] = {}
    for number, step in sent:
        calls.setdefault(number, {})[step] = None
    return calls


def _sent(tree: Tree) -> Iterator[tuple[int, str]]:
    """Yield each message's number with a call that had it. It counts once its turn starts."""
    packed: dict[str | None, list[int]] = {}
    for mark in tree.marks:
        if mark.type == "MESSAGES_SENT":
            packed[mark.step] = mark.numbers or []
        elif mark.type == "TURN_STARTED":
            yield from ((number, mark.step or "") for number in packed.pop(mark.step, ()))
        elif mark.type == "STEP_REUSED" and mark.call:
            yield from ((number, mark.step or "") for number in mark.call.messages or ())


def _can_reach(target: str | None, planned: list[PlannedStep], tree: Tree) -> bool:
    """Tell whether a turn could still come for that target. Where that is not known, it could."""
    parts = (target or "").removeprefix(EXACT).split("/")
    if target and (target.startswith(EXACT) or any(map(str.isdigit, parts))):
        nodes = (tree.nodes.get("/".join(parts[:n])) for n in range(1, len(parts) + 1))
        if any(node and node.ended for node in nodes):
            return False
    meant = [step for step in planned if names_step(target, step.path)]
    return not meant or any(step.kind == "call" and not _is_over(step, tree) for step in meant)


def _is_over(step: PlannedStep, tree: Tree) -> bool:
    """Tell whether it, or a step around it, has ended. Inside a loop, only the loop is found."""
    parts = step.path.split("/")
    names = ("/".join(parts[:n]) for n in range(1, len(parts) + 1))
    return any(node.ended for name in names if name and (node := tree.nodes.get(name)))


def _targets(planned: list[PlannedStep], tree: Tree) -> list[StepTarget]:
    by_node: dict[str, list[PlannedStep]] = {}
    for step in planned:
        by_node.setdefault(step.path.rpartition("/")[2], []).append(step)
    running = {name.rpartition("/")[2] for name, node in tree.nodes.items() if not node.ended}
    targets = []
    for node, steps in by_node.items():
        is_over = all(_is_over(step, tree) for step in steps)
        targets.append(
            StepTarget(
                node=node,
                takes_messages=any(step.kind == "call" for step in steps),
                repeats=len(steps) > 1 or steps[0].repeats,
                state="over" if is_over else "running" if node in running else "coming",
            )
        )
    return targets
