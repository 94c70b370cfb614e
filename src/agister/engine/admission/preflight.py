"""Find what would refuse a later step before the first one spends anything."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from agister.common.errors import Fix, RunError
from agister.common.text import suggest
from agister.engine.inputs import EmptyText, InputSources, Values, with_defaults
from agister.engine.steps import ask_values
from agister.engine.steps.call import check_pin
from agister.engine.workspace.workspace import Workspace
from agister.plan import model
from agister.plan.computed_numbers import with_numbers
from agister.plan.expressions.evaluate import Text, holds, render
from agister.plan.expressions.references import Names
from agister.plan.model import Plan
from agister.record.request import Request
from agister.settings.formats.inputs import FromChanges, FromCollection, FromContext, Inputs, Value


def params_of(request: Request, plan: Plan) -> dict[str, Any]:
    """Check the request's params against the workflow's, and add the defaults."""
    declared, supplied = plan.input.params, {}
    if request.pull_request:
        from agister.engine.admission.pull_request import pull_request_params

        supplied = pull_request_params(request.pull_request, request, plan)
    for name in request.params:
        if name not in declared and name not in request.inherited_params:
            fix = suggest(name, declared) if declared else "it takes none"
            cause = f"workflow {plan.name} has no param {name!r}"
            raise RunError("input", cause, fix, field=f"params.{name}")
    required = (name for name, param in declared.items() if param.default is None)
    if missing := [name for name in required if name not in supplied | request.params]:
        flags = " ".join(f"{{option}} {shlex.quote(name)}=..." for name in missing)
        descriptions = ((name, declared[name].description) for name in missing)
        about = "".join(f" ({name}: {text})" for name, text in descriptions if text)
        cause = f"workflow {plan.name} needs {' and '.join(missing)}"
        fix_by_flags = Fix(f"pass {flags}{about}", "param")
        raise RunError("input", cause, fix_by_flags, field=f"params.{missing[0]}")
    texts = {name: Text(request.params[name]) for name in request.text_params}
    passed = supplied | request.params | texts
    return with_defaults(declared, {name: passed[name] for name in passed if name in declared})


class InputPrecheck:
    """Resolves each input that is known before the run starts, and notes the files read."""

    def __init__(self, sources: InputSources, *, strict: bool, home: Path | None = None) -> None:
        self.files: list[Path] = []
        self.handed: set[Path] = set()  # the others are only referred to by a brief
        self.texts: dict[Path, str] = {}  # of those handed
        self._sources = sources
        self._home = home  # whose knowledge bases a council's links must name
        self._strict = strict  # until a step may have changed what a later one finds
        self._names_are_final = strict  # the workflow's values were resolved before any such step

    def workflow(self, plan: Plan, params: dict[str, Any], *, certain: bool = True) -> None:
        values = self._add(Values(self._sources, params, plan), plan.input.values, certain)
        outside, self._names_are_final = self._names_are_final, self._strict
        self._steps(plan.steps, values.names, certain)
        self._names_are_final = outside

    def _steps(self, steps: list[model.Step], names: Names, certain: bool) -> None:
        for step in steps:
            runs = certain and step.condition is None and step.on_failure == "stop"
            if isinstance(step, model.CallStep):
                inputs, own = step.work.process.input, step.work.step_values
                outer = ask_values.without_values(names, own)  # its own are not final yet
                self._add(ask_values.values_beside(self._sources, step, outer), own, runs)
                params = _known_params(inputs, step.given, outer)
                values = self._add(Values(self._sources, params, step.work), inputs.values, runs)
                if self._strict and runs:
                    check_pin(self._sources.workspace, step.work, values)
            elif isinstance(step, model.ChildStep):
                params = _known_params(step.plan.input, step.given, names)
                self.workflow(step.plan, params, certain=runs)
            elif isinstance(step, model.CouncilStep):
                self._council(step, names, runs)
            else:
                is_reached = certain and self._names_are_final and _is_known_to_hold(step, names)
                _check_numbers(step, names, certain=is_reached and step.on_failure == "stop")
                self._steps(step.inner, names, runs and step.starts_all)
            if step.writes or isinstance(step, model.CommandStep | model.ApprovalStep):
                self._strict = False

    def _council(self, step: model.CouncilStep, names: Names, certain: bool) -> None:
        from agister.engine.council.setup import check_known, check_request

        check_request(self._sources.request, step, self._home)
        if self._strict and certain:
            check_known(step, names)

    def _add(self, values: Values, sources: Mapping[str, Value], certain: bool) -> Values:
        for name, source in sources.items():
            try:
                if isinstance(source, FromChanges):
                    values.span(name, source)
                elif isinstance(source, FromContext):
                    values.task(name, source)
                elif not isinstance(source, FromCollection):
                    values.add(name, source)
            except RunError as error:
                # An expression fails here only because it needs what is not known yet.
                is_final = self._names_are_final if isinstance(error, EmptyText) else self._strict
                if error.kind != "expression" and is_final and certain:
                    raise
        self.files += values.files
        self.handed |= {value.path for value in values.resolved if value.path}
        self.texts |= {value.path: value.text for value in values.resolved if value.path}
        return values


def makes_forks(plan: Plan, request: Request) -> bool:
    """Tell whether the run may make a fork. A council that writes decides that as it goes."""
    return request.worktree or any(
        step.forks or (isinstance(step, model.CouncilStep) and step.writes)
        for step in model.steps_in(plan.steps)
    )


def check_git(workspace: Workspace, plan: Plan, request: Request) -> None:
    """Refuse a plan that needs git outside a git worktree."""
    if request.worktree:
        workspace.need_git("the run is to work in a fork")
    for step in model.steps_in(plan.steps):
        if step.forks:
            workspace.need_git(f"step {step.node} works in forks")
        if isinstance(step, model.CallStep) and (step.work.pins or step.work.needs_clean):
            need = "needs a clean worktree" if step.work.needs_clean else "pins its revision"
            workspace.need_git(f"process {step.work.name} {need}")
        if isinstance(step, model.CallStep) and step.writes and step.work.guard_names:
            workspace.need_git(f"step {step.node} has guards")
        if isinstance(step, model.CommandStep) and step.verification:
            workspace.need_git(f"step {step.node} runs a verification")
        if step.on_failure == "revert" and step.writes:
            workspace.need_git(f"step {step.node} has on_failure: revert")


def _is_known_to_hold(step: model.Step, names: Names) -> bool:
    try:
        return step.condition is None or holds(step.condition, names)
    except RunError:
        return False


def _check_numbers(step: model.Step, names: Names, *, certain: bool) -> None:
    try:
        with_numbers(step, names)
    except RunError as error:
        if certain and error.kind != "expression":  # which needs what is not known yet
            raise


def _known_params(inputs: Inputs, templates: dict[str, Any], names: Names) -> dict[str, Any]:
    rendered = {}
    for name, template in templates.items():
        with suppress(RunError):
            rendered[name] = render(template, names)
    known = {k: v for k, v in inputs.params.items() if k in rendered or k not in templates}
    return with_defaults(known, rendered)
