"""Plan the steps that call no agent and hold no others: commands, verifications and approvals."""

from msgspec import structs

from agister.plan import model
from agister.plan.documents.process import INTERPOLATION, resolve_verification
from agister.plan.resolved import DEFAULT_TIMEOUT
from agister.plan.sandbox.check import sandbox_at
from agister.plan.steps.output_shapes import APPROVAL, COMMAND, VERIFICATION
from agister.plan.steps.step_cursor import PlannedStep, StepCursor
from agister.settings.formats import workflow as formats


def plan_command(here: StepCursor, step: formats.Step) -> PlannedStep:
    run = step.run or ""
    if not run.strip():
        here.at("run").refuse("is empty", "give a shell command")
    if INTERPOLATION.search(run):
        fix = 'pass it by env or stdin, as in env: {NAME: "${param.name}"}, and use "$NAME"'
        here.at("run").refuse("is never interpolated: ${...} there belongs to the shell", fix)
    here.at("run").check_shell(run)
    here.at("env").check_template(step.env)
    here.at("stdin").check_template(step.stdin)
    here.at("env").check_env(step.env)
    here.at("timeout").check_timeout(step.timeout)
    # Only Agister writes the request's layer, and some of its own commands must write .git.
    is_exempt = step.sandbox is False and here.document.sources[0].layer == "request"
    command = model.CommandStep(
        run=run,
        env=step.env,
        stdin=step.stdin,
        access=step.access,
        timeout=step.timeout or min(DEFAULT_TIMEOUT, here.service.max_timeout),
        gives_json=step.format == "json",
        check=step.check,
        confined_to=None if is_exempt else sandbox_at(here.at("sandbox"), step.sandbox),
        declines_sandbox=step.sandbox is False,
        **here.common,
    )
    return PlannedStep(command, COMMAND)


def plan_verification(here: StepCursor, named: str) -> PlannedStep:
    check = resolve_verification(here.at("uses"), named)
    if check is None:
        return PlannedStep(None, VERIFICATION)
    # It changes nothing itself, so there is nothing to protect from it.
    step = model.check_step(structs.replace(check, protect=[]), **here.common)
    return PlannedStep(step, VERIFICATION)


def plan_approval(here: StepCursor, step: formats.Step) -> PlannedStep:
    here.at("approve").check_template(step.approve)
    approval = model.ApprovalStep(question=step.approve or "", timeout=step.timeout, **here.common)
    return PlannedStep(approval, APPROVAL)
