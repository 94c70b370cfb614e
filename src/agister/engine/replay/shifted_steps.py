"""Find the recorded steps whose names an edit to the workflow has given to other steps.

A step with no node is named by its position, so adding, removing or reordering steps can give its
name to another step. The earlier run kept its workflow files, which show whether that happened.
A step that keeps its name but now runs in another fork, or in none, is another step too.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import PurePath
from typing import Any, NamedTuple

from agister.common.advice import agister_command
from agister.common.errors import RunError
from agister.common.files import decode_text, hex_of
from agister.plan import model
from agister.plan.resolver import Resolver
from agister.record.model import RUN_FORK, Call, Record
from agister.record.request import Request
from agister.record.run_folder import DamagedFile, RunFolder
from agister.settings.catalog import Settings
from agister.settings.layers import SettingsLayer
from agister.settings.request_layer import GeneratedPath


class Cause(NamedTuple):
    what: str
    modal: str = "would"  # "might", if the shift is not certain
    undo: str = "undo that edit to the workflow"


_MOVED = Cause("steps that have no node were added, removed or moved")
_FORKED = Cause("a step was moved into or out of a fork")
_BOTH = Cause("steps were moved, also into or out of a fork")
_UNKNOWN = Cause(
    "the workflow was edited, and its earlier version no longer resolves with today's settings",
    "might",
    "put back the settings that it used",
)


def workflows_of(record: Record) -> dict[str, list[tuple[str, str]]]:
    """Map each workflow of a run to the digest and suffix of its files, the nearest first."""
    files: dict[str, list[tuple[str, str]]] = {}
    for file in record.definitions:
        if file.ref.startswith("workflow:"):
            name = file.ref.removeprefix("workflow:")
            files.setdefault(name, []).append((file.digest, PurePath(file.path).suffix))
    return files


def shift_error(step: str, cause: Cause, request: Request) -> RunError:
    run_id, root = request.resume or "", request.dir
    risk = f"what run {run_id} recorded as step {step} {cause.modal} stand for another step"
    reuse = agister_command("run", "--reuse", run_id, *(("--dir", root) if root else ()))
    fix = f"{cause.undo}, or start again with `{reuse}`"
    return RunError("link", f"{cause.what}, so {risk}", fix)


def shifted_steps(
    earlier: RunFolder, plan: model.Plan, settings: Settings, now: Record
) -> tuple[list[str], Cause]:
    """Name the earlier run's calls, commands and children whose names now mean other steps."""
    if workflows_of(earlier.record) == workflows_of(now):
        return [], _MOVED
    moved, cause = _moved_steps(earlier, plan, settings)
    forked = [call.step for call in earlier.record.calls if _has_left_fork(call, plan)]
    if not set(forked) - set(moved):
        return moved, cause
    return [*dict.fromkeys((*forked, *moved))], _BOTH if moved else _FORKED


def _has_left_fork(call: Call, plan: model.Plan) -> bool:
    """Tell whether the plan has a step of the call's name, but not in the fork that it ran in."""
    parts = call.step.split("/")
    if parts[-1] in (model.JUDGE, model.VERIFY, model.ADOPT):
        return False
    forks = set(_forks_of(plan.steps, parts, 0, RUN_FORK))
    return bool(forks) and (call.workspace or RUN_FORK) not in forks


def _forks_of(steps: Sequence[model.Step], parts: list[str], at: int, fork: str) -> Iterator[str]:
    """Yield the fork of each step that `parts[at:]` names. Arms of a branch may share a name."""
    for step in (step for step in _siblings(steps) if [step.node] == parts[at : at + 1]):
        if at + 1 == len(parts) or isinstance(step, model.CouncilStep):
            yield fork
            continue
        inner = at + (2 if step.is_loop else 1)
        entry = parts[: inner if isinstance(step, model.ForEachStep) else inner + 1]
        yield from _forks_of(step.inner, parts, inner, "/".join(entry) if step.forks else fork)


def _moved_steps(
    earlier: RunFolder, plan: model.Plan, settings: Settings
) -> tuple[list[str], Cause]:
    """Name the steps whose position is now another's.

    If the earlier plan cannot be made again, that is each name that holds a position.
    """
    record = earlier.record
    names = [call.step for call in record.calls] + [child.step for child in record.children]
    if (old := _earlier_plan(earlier, settings)) is None:
        return [name for name in names if _has_position(plan.steps, name.split("/"))], _UNKNOWN
    has_shifted = _Comparison().has_shifted
    return [name for name in names if has_shifted(old.steps, plan.steps, name.split("/"))], _MOVED


def _earlier_plan(earlier: RunFolder, settings: Settings) -> model.Plan | None:
    """Plan the recorded workflows with today's other settings. None if they no longer fit."""
    try:
        workflows = [
            [
                (f"workflows/{name}{suffix}", _definition(earlier, digest))
                for digest, suffix in reversed(files)
            ]
            for name, files in workflows_of(earlier.record).items()
        ]
    except (DamagedFile, ValueError):
        return None
    by_layer = (dict(filter(None, files)) for files in zip_longest(*workflows))
    layers = [SettingsLayer("request", GeneratedPath(files)) for files in by_layer]
    request = earlier.record.request
    settings = settings.under(*layers)
    resolver = Resolver.for_request(settings, request)
    return resolver.workflow(request.workflow)[0]


def _definition(earlier: RunFolder, digest: str) -> str:
    return decode_text(earlier.read(f"definitions/{hex_of(digest)}", digest))


def _has_position(steps: Sequence[model.Step], parts: list[str]) -> bool:
    """Tell whether this full name leads through a step that has no node."""
    named = [step for step in _siblings(steps) if parts and step.node == parts[0]]
    if not named:
        return False
    is_loop = any(step.is_loop for step in named)
    inner = [each for step in named for each in step.inner]
    return parts[0].isdigit() or _has_position(inner, parts[2 if is_loop else 1 :])


class _Comparison:
    def __init__(self) -> None:
        self._identities: dict[int, Any] = {}  # by the step's id, for loops with many items

    def has_shifted(
        self, old: Sequence[model.Step], new: Sequence[model.Step], parts: list[str]
    ) -> bool:
        """Follow a step's full name down both plans. Arms of a branch may share a name."""
        if not parts:
            return False
        old, new, node = _siblings(old), _siblings(new), parts[0]
        was, now = ([step for step in steps if step.node == node] for steps in (old, new))
        if node.isdigit() and was and self._has_moved(was, now, old, new):
            return True
        is_loop = any(step.is_loop for step in was)
        old, new = ([each for step in steps for each in step.inner] for steps in (was, now))
        return self.has_shifted(old, new, parts[2 if is_loop else 1 :])

    def _has_moved(
        self,
        was: list[model.Step],
        now: list[model.Step],
        old: Sequence[model.Step],
        new: Sequence[model.Step],
    ) -> bool:
        """Tell whether a step was moved, and not merely edited in its place."""
        before, after = self._unnamed(was), self._unnamed(now)
        if before == after:
            return False
        all_before, all_after = self._unnamed(old), self._unnamed(new)
        if any(each in all_after for each in before if each not in after):
            return True
        if any(each in all_before for each in after if each not in before):
            return True
        is_group = all(
            isinstance(step, model.GroupStep | model.BranchStep) for step in (*was, *now)
        )
        return bool(now) and not is_group and len(all_before) != len(all_after)

    def _unnamed(self, steps: Sequence[model.Step]) -> list[Any]:
        return [self._identity(step) for step in steps if step.node.isdigit()]

    def _identity(self, step: model.Step) -> Any:
        if id(step) not in self._identities:
            self._identities[id(step)] = (step.kind, self._what_it_does(step))
        return self._identities[id(step)]

    def _what_it_does(self, step: model.Step) -> Any:
        match step:
            case model.CommandStep():
                return step.run, step.env, step.stdin
            case model.CallStep():
                return step.work.is_ask or step.work.name, step.given, step.binding.profile.name
            case model.ChildStep():
                return step.plan.name, step.given
            case model.CouncilStep():
                return step.name, step.given
            case model.ApprovalStep():
                return step.question
        return [self._identity(inner) for inner in step.inner]


def _siblings(steps: Sequence[model.Step]) -> list[model.Step]:
    """Flatten each fan-out, whose steps are named as if they stood beside it."""
    return [each for step in steps for each in ([step] if step.node else step.inner)]
