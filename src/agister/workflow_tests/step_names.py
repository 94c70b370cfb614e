"""Find the step names in a test that its workflow cannot have.

Without this, a misspelt name under `commands` would run the real command, and a misspelt step that
is expected not to run would always pass.
"""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from agister.common.text import suggest
from agister.plan import model
from agister.settings.formats.test import Test

_NUMBER = re.compile(r"[1-9][0-9]{0,8}")
_PATTERN = re.compile(r"[*?[]")
_CHECK = "verification"


class _Named(NamedTuple):
    """A step that a name leads to."""

    kind: str  # a step's; or verification, for a command that is one; or adoption
    is_try: bool = False


def unknown_names(test: Test, plan: model.Plan) -> Iterator[str]:
    scripts: dict[str, tuple[Iterable[str], tuple[str, ...]]] = {
        "script": (test.script, ("call",)),
        "commands": (test.commands, ("command",)),
        "verifications": (test.verifications, ("call", _CHECK)),
        "approvals": (test.approvals, ("approval",)),
    }
    for field, (names, kinds) in scripts.items():
        for name in names:
            fault = _pattern_fault if _PATTERN.search(name) else _name_fault
            if problem := fault(name, plan, kinds):
                yield f"{field}: {problem}"
    for name in test.expect.steps:
        if problem := _name_fault(name, plan, ()):
            yield f"expect.steps: {problem}"
    for name in test.expect.tries:
        if problem := _name_fault(name, plan, ()) or _try_fault(name, plan):
            yield f"expect.tries: {problem}"


def _kind(step: model.Step) -> str:
    return _CHECK if isinstance(step, model.CommandStep) and step.verification else step.kind


def _pattern_fault(pattern: str, plan: model.Plan, kinds: tuple[str, ...]) -> str | None:
    """Check only a pattern's last segment, as a `*` may stand for any depth."""
    last, steps = pattern.rpartition("/")[2], list(model.steps_in(plan.steps))
    nodes = {step.node for step in steps if _kind(step) in kinds}
    if _CHECK in kinds and any(isinstance(s, model.BestOfStep) and s.verification for s in steps):
        nodes.add(model.VERIFY)
    if "*" in last or any(fnmatchcase(node, last) for node in nodes):
        return None
    return f"no {kinds[0]} of {plan.name} fits {pattern}; {suggest(last, nodes)}"


def _name_fault(name: str, plan: model.Plan, kinds: tuple[str, ...]) -> str | None:
    try:
        matches = _named(name.split("/"), plan.steps)
    except LookupError as error:
        return f"{plan.name} has no step {name}; {error}"
    if kinds and all(found.kind not in kinds for found in matches):
        fix = "move it to verifications" if matches[0].kind == _CHECK else "move or remove it"
        return f"{name} is no {kinds[0]}, but a step of kind {matches[0].kind}; {fix}"
    return None


def _try_fault(name: str, plan: model.Plan) -> str | None:
    if any(found.is_try for found in _named(name.split("/"), plan.steps)):
        return None
    return f"{name} is no try of a best_of; move it to expect.steps"


def _named(segments: list[str], steps: list[model.Step]) -> list[_Named]:
    """Find the steps with that name. Two arms of a branch may each have one."""
    node, *rest = segments
    here = [each for step in steps for each in ([step] if step.node else step.inner)]
    matches = [step for step in here if step.node == node]
    if not matches:
        raise LookupError(suggest(node, [step.node for step in here]))
    found, errors = [], []
    for step in matches:
        try:
            found += _named_in(rest, step) if rest else [_Named(_kind(step))]
        except LookupError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    return found


def _named_in(segments: list[str], step: model.Step) -> list[_Named]:
    if isinstance(step, model.CouncilStep):
        return [_Named(_council_call(segments, step).kind)]
    if isinstance(step, model.BestOfStep):
        return _named_in_best_of(segments, step)
    if not step.inner:
        raise LookupError(f"{step.node} holds no steps")
    adopts = step.forks and segments[1:] == [model.ADOPT]
    if not step.is_loop:
        found = _named(segments[:1] if adopts else segments, step.inner)
        return [_Named("adoption")] if adopts else found
    if len(segments) < 2 or not _NUMBER.fullmatch(segments[0]):
        like = f"{step.node}/1/{step.inner[0].node}"
        raise LookupError(f"{step.node} is a loop, so write a name like {like}")
    return [_Named("adoption")] if adopts else _named(segments[1:], step.inner)


def _named_in_best_of(segments: list[str], step: model.BestOfStep) -> list[_Named]:
    if segments == [model.ADOPT]:
        return [_Named("adoption")]
    if segments == [model.JUDGE]:
        if step.judge is None:
            raise LookupError(f"{step.node} has no judge")
        return [_Named(step.judge.kind)]
    number, *rest = segments
    if not rest or not _NUMBER.fullmatch(number):
        like = f"{step.node}/1/{step.steps[0].node} or {step.node}/{model.JUDGE}"
        raise LookupError(f"{step.node} is a best_of, so write a name like {like}")
    if "count" not in step.computed and int(number) > step.count:
        raise LookupError(f"the count of {step.node} is {step.count}")
    if rest[1:] != [model.VERIFY]:
        is_try = len(rest) == 1
        return [_Named(each.kind, is_try or each.is_try) for each in _named(rest, step.steps)]
    _named(rest[:1], step.steps)
    if step.verification is None:
        raise LookupError(f"{step.node} has no verify")
    return [_Named(_CHECK)]


def _council_call(segments: list[str], council: model.CouncilStep) -> model.Step:
    task, member = segments[0], segments[-1]
    seats = {seat.name: seat for seat in council.seats}
    is_once = task in ("plan", "claim", "outline", "data", "summary")
    between = [] if is_once else ["<id>" if task == "execute" else "1"]
    own = len(between) + 1  # the place of the member's name
    if len(segments) > own + 1 and task in seats[council.chair].calls:
        is_again = task == "execute" and segments[own] == "2"
        # What a member starts is named during the run, so those names cannot be checked.
        if caller := seats.get(segments[own + is_again]):
            return caller.calls["execute"]
    if len(segments) > 1 and member not in seats:
        raise LookupError(f"it has no member {member}; {suggest(member, seats)}")
    calls = seats.get(member, seats[council.chair]).calls
    if task not in calls:
        raise LookupError(f"{member} gets no task {task}; {suggest(task, calls)}")
    if len(segments) != len(between) + 2:
        like = "/".join((council.node, task, *between, council.chair))
        raise LookupError(f"write a name like {like}")
    return calls[task]
