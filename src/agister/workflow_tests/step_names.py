"""Find the step names in a test that its workflow cannot have.

Without this, a misspelt name under `commands` would run the real command, and a misspelt step that
is expected not to run would always pass.
"""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from agister.common.text import suggest
from agister.plan import model
from agister.settings.formats.test import Test

_NUMBER = re.compile(r"[1-9][0-9]*")
_PATTERN = re.compile(r"[*?[]")


def unknown_names(test: Test, plan: model.Plan) -> Iterator[str]:
    scripts: dict[str, tuple[Iterable[str], str]] = {
        "script": (test.script, "call"),
        "commands": (test.commands, "command"),
        "verifications": (test.verifications, "call"),
        "approvals": (test.approvals, "approval"),
    }
    for field, (names, kind) in scripts.items():
        for name in names:
            fault = _pattern_fault if _PATTERN.search(name) else _name_fault
            if problem := fault(name, plan, kind):
                yield f"{field}: {problem}"
    for name in test.expect.steps:
        if problem := _name_fault(name, plan, None):
            yield f"expect.steps: {problem}"


def _pattern_fault(pattern: str, plan: model.Plan, kind: str | None) -> str | None:
    """Check only a pattern's last segment, as a `*` may stand for any depth."""
    last = pattern.rpartition("/")[2]
    nodes = {step.node for step in model.steps_in(plan.steps) if step.kind == kind}
    if "*" in last or any(fnmatchcase(node, last) for node in nodes):
        return None
    return f"no {kind} of {plan.name} fits {pattern}; {suggest(last, nodes)}"


def _name_fault(name: str, plan: model.Plan, kind: str | None) -> str | None:
    try:
        matches = _named(name.split("/"), plan.steps)
    except LookupError as error:
        return f"{plan.name} has no step {name}; {error}"
    if kind and all(step.kind != kind for step in matches):
        return f"{name} is no {kind}, but a step of kind {matches[0].kind}; move or remove it"
    return None


def _named(segments: list[str], steps: list[model.Step]) -> list[model.Step]:
    """Find the steps with that name. Two arms of a branch may each have one."""
    node, *rest = segments
    here = [each for step in steps for each in ([step] if step.node else step.inner)]
    matches = [step for step in here if step.node == node]
    if not matches:
        raise LookupError(suggest(node, [step.node for step in here]))
    if not rest:
        return matches
    if isinstance(matches[0], model.CouncilStep):
        return [_council_call(rest, matches[0])]
    inner = [each for step in matches for each in step.inner]
    if not inner:
        raise LookupError(f"{node} holds no steps")
    if not any(step.is_loop for step in matches):
        return _named(rest, inner)
    if len(rest) < 2 or not _NUMBER.fullmatch(rest[0]):
        raise LookupError(f"{node} is a loop, so write a name like {node}/1/{inner[0].node}")
    return _named(rest[1:], inner)


def _council_call(segments: list[str], council: model.CouncilStep) -> model.Step:
    task, member = segments[0], segments[-1]
    seats = {seat.name: seat for seat in council.seats}
    between = [] if task in ("plan", "claim") else ["<id>" if task == "execute" else "1"]
    if len(segments) > 1 and member not in seats:
        raise LookupError(f"it has no member {member}; {suggest(member, seats)}")
    calls = seats.get(member, seats[council.chair]).calls
    if task not in calls:
        raise LookupError(f"{member} gets no task {task}; {suggest(task, calls)}")
    if len(segments) != len(between) + 2:
        like = "/".join((council.node, task, *between, council.chair))
        raise LookupError(f"write a name like {like}")
    return calls[task]
