"""Find the recorded steps whose names an edit to the workflow has given to other steps.

A step with no node is named by its position, so adding, removing or reordering steps can give its
name to another step. The earlier run kept its workflow files, which show whether that happened.
"""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from agister.common.advice import agister_command
from agister.common.errors import RunError
from agister.common.files import decode_text, hex_of
from agister.plan import model
from agister.plan.resolver import Resolver
from agister.record.request import Request
from agister.record.stored import Damaged, Stored
from agister.record.types import Definition, Record
from agister.settings.catalog import Settings
from agister.settings.generated import GeneratedPath
from agister.settings.layers import Layer


def workflows_of(record: Record) -> dict[str, tuple[str, ...]]:
    """The digest and suffix of each workflow file that the run used, by the workflow's name."""
    files = (d for d in record.definitions if d.ref.startswith("workflow:"))
    return {d.ref.removeprefix("workflow:"): _file(d) for d in files}


def _file(definition: Definition) -> tuple[str, str]:
    return definition.digest, PurePath(definition.path).suffix


def shift_error(step: str, why: str, request: Request) -> RunError:
    run_id, root = request.resume or "", request.dir
    said = f"{why}, so what run {run_id} recorded as step {step} would stand for another step"
    reuse = agister_command("run", "--reuse", run_id, *(("--dir", root) if root else ()))
    fix = f"undo that edit to the workflow, or start again with `{reuse}`"
    return RunError("link", f"{said}; {fix}")


def shifted_steps(earlier: Stored, plan: model.Plan, settings: Settings, now: Record) -> list[str]:
    """The names of the earlier run's calls, commands and children that now mean another step."""
    record = earlier.record
    if workflows_of(record) == workflows_of(now):
        return []
    if (old := _earlier_plan(earlier, settings)) is None:
        return []
    comparison = _Comparison()
    names = [call.step for call in record.calls] + [child.step for child in record.children]
    return [
        name for name in names if comparison.has_shifted(old.steps, plan.steps, name.split("/"))
    ]


def _earlier_plan(earlier: Stored, settings: Settings) -> model.Plan | None:
    """The recorded workflows among today's other settings. None if they no longer fit."""
    try:
        files = {
            f"workflows/{name}{suffix}": decode_text(
                earlier.read(f"definitions/{hex_of(digest)}", digest)
            )
            for name, (digest, suffix) in workflows_of(earlier.record).items()
        }
    except (Damaged, ValueError):
        return None
    then = Settings([*settings.layers, Layer("request", GeneratedPath(files))])
    request = earlier.record.request
    return Resolver(then, request.agents).workflow(request.workflow)[0]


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
        is_loop = any(isinstance(step, model.ForEachStep | model.RepeatStep) for step in was)
        inner = ([each for step in steps for each in step.inner] for steps in (was, now))
        return self.has_shifted(next(inner), next(inner), parts[2 if is_loop else 1 :])

    def _has_moved(
        self,
        was: list[model.Step],
        now: list[model.Step],
        old: Sequence[model.Step],
        new: Sequence[model.Step],
    ) -> bool:
        """As opposed to being edited in its place, after which a completed step still stands."""
        before, after = self._unnamed(was), self._unnamed(now)
        if before == after:
            return False
        all_before, all_after = self._unnamed(old), self._unnamed(new)
        if any(each in all_after for each in before if each not in after):
            return True
        if any(each in all_before for each in after if each not in before):
            return True
        is_group = all(isinstance(step, model.Group | model.BranchStep) for step in (*was, *now))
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
    """The steps of a fan-out are named as if they stood beside it."""
    return [each for step in steps for each in ([step] if step.node else step.inner)]
