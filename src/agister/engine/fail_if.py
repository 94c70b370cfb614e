"""`--fail-if`: a rule that fails a completed run by its output."""

from typing import Any

from agister.common.errors import Fix, RunError
from agister.plan.expressions.evaluate import holds
from agister.plan.expressions.parser import Expression, Malformed, parse
from agister.plan.expressions.typecheck import condition_faults
from agister.plan.model import Plan
from agister.record.request import Request


def parse_rule(request: Request, plan: Plan) -> Expression | None:
    if request.fail_if is None:
        return None
    try:
        rule = parse(request.fail_if)
    except Malformed as error:
        fix = Fix("""write it like {option} 'output.verdict != "approve"'""", "fail_if")
        raise RunError("input", f"the fail-if rule: {error}", fix, field="fail_if") from None
    if fault := next(iter(condition_faults(rule, {"output": plan.output_shape})), None):
        raise RunError("input", f"the fail-if rule: {fault[0]}", fault[1], field="fail_if")
    return rule


def apply_rule(rule: Expression, output: Any) -> None:
    if holds(rule, {"output": output}):
        raise RunError("rejected", f"the output meets the fail-if rule `{rule.source}`")
