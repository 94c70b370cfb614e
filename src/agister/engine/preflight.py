"""Find what would refuse a later step before the first one spends anything."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from agister.common.errors import RunError
from agister.common.text import suggest
from agister.engine.call import check_pin
from agister.engine.context import Run
from agister.engine.inputs import Values, with_defaults
from agister.plan.expressions import Expression, Malformed, Text, parse, render
from agister.plan.model import Plan
from agister.plan.shapes import expression_faults
from agister.record.types import Request
from agister.settings import documents as d


def params_of(request: Request, plan: Plan) -> dict[str, Any]:
    declared = plan.input.params
    for name in request.params:
        if name not in declared:
            fix = suggest(name, declared) if declared else "it takes none"
            raise RunError("input", f"workflow {plan.name} has no param {name!r}; {fix}")
    missing = [
        name for name, p in declared.items() if p.default is None and name not in request.params
    ]
    if missing:
        flags = " ".join(f"--param {shlex.quote(name)}=..." for name in missing)
        about = "".join(
            f" ({name}: {declared[name].description})"
            for name in missing
            if declared[name].description
        )
        raise RunError(
            "input", f"workflow {plan.name} needs {' and '.join(missing)}; pass {flags}{about}"
        )
    texts = {name: Text(request.params[name]) for name in request.text_params}
    return with_defaults(declared, request.params | texts)


def rejection_rule(request: Request, plan: Plan) -> Expression | None:
    if request.fail_if is None:
        return None
    try:
        rule = parse(request.fail_if)
    except Malformed as error:
        example = """--fail-if 'output.verdict != "approve"'"""
        raise RunError("input", f"--fail-if: {error}; write it like {example}") from None
    for said, fix in expression_faults(rule, {"output": plan.output_shape}):
        raise RunError("input", f"--fail-if: {said}; {fix}")
    return rule


def try_inputs(run: Run, plan: Plan, params: dict[str, Any]) -> list[Path]:
    """Resolve every input that is known already, and return the files that they read."""
    for call in plan.calls():
        if call.work.pins or call.work.needs_clean:
            need = "needs a clean worktree" if call.work.needs_clean else "pins its revision"
            run.workspace.need_git(f"process {call.work.name} {need}")
    own = _known_values(Values(run, params, plan.forms), plan.input)
    files = own.files
    for call in plan.calls():
        given = {}
        for name, template in call.given.items():
            with suppress(RunError):
                given[name] = render(template, own.names)
        inputs = call.work.process.input
        settled = {k: v for k, v in inputs.params.items() if k in given or k not in call.given}
        values = _known_values(Values(run, with_defaults(settled, given), call.work.forms), inputs)
        check_pin(run.workspace, call.work, values)
        files += values.files
    return files


def _known_values(values: Values, inputs: d.Inputs) -> Values:
    for name, source in inputs.values.items():
        try:
            if isinstance(source, d.FromChanges):
                values.span(name, source)
            elif not isinstance(source, d.FromCollection):
                values.add(name, source)
        except RunError as error:
            if error.kind != "expression":  # that only means it needs what is not known yet
                raise
    return values
