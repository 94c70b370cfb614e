"""Keep the code that a sandboxed writer wrote from running outside a sandbox by surprise."""

from collections.abc import Iterator

from msgspec import structs

from agister.plan import model
from agister.plan.cursor import Cursor
from agister.plan.sandbox.rules import combined
from agister.settings.formats.process import Verification
from agister.settings.formats.sandbox import SandboxSettings


def confine_checks(top: Cursor, plan: model.Plan | None) -> model.Plan | None:
    """Give the sandbox of a workflow's writers to all its verifications, and to its set-ups."""
    if plan is None:
        return None
    if writers := [
        step.sandbox for step in model.steps_in(plan.steps) if _is_confined_writer(step)
    ]:
        # A writer's limits were chosen for it alone.
        shared = structs.replace(combined(*writers) or SandboxSettings(), memory=None, pids=None)
        plan = structs.replace(_Rewriter(shared).plan(plan), sandbox=shared)
    for command in bare_commands(plan):
        if command.site.startswith(f"{plan.name}:"):
            top.at("steps").warn(*bare_command_warning(command))
    return structs.replace(plan, sandbox=combined(top.resolver.sandbox, plan.sandbox))


def bare_commands(plan: model.Plan) -> Iterator[model.CommandStep]:
    """Yield the commands that may run after a sandboxed writer, and say nothing of a sandbox."""
    follows_writer = False
    for step in model.steps_in(plan.steps) if plan.sandbox else ():
        inside = model.steps_in([step]) if step.is_loop else [step]
        follows_writer = follows_writer or any(map(_is_confined_writer, inside))
        is_command = isinstance(step, model.CommandStep)
        if follows_writer and is_command and not step.sandbox:
            assert isinstance(step, model.CommandStep)
            if not step.declines_sandbox:
                yield step


def bare_command_warning(command: model.CommandStep) -> tuple[str, str]:
    message = f"step {command.node} runs outside the sandbox, on what a sandboxed step wrote"
    return message, "give it sandbox: true, or sandbox: false if that is meant"


def _is_confined_writer(step: model.Step) -> bool:
    return isinstance(step, model.LeafStep) and step.writes and step.sandbox is not None


class _Rewriter:
    def __init__(self, sandbox: SandboxSettings) -> None:
        self._sandbox = sandbox
        self._plans: dict[str, model.Plan] = {}  # a child that is used often is rewritten once

    def plan(self, plan: model.Plan) -> model.Plan:
        if plan.name not in self._plans:
            self._plans[plan.name] = structs.replace(plan, steps=self._steps(plan.steps))
        return self._plans[plan.name]

    def _steps(self, steps: list[model.Step]) -> list[model.Step]:
        return [self._step(step) for step in steps]

    def _step(self, step: model.Step) -> model.Step:
        if isinstance(step, model.BestOfStep):
            step = structs.replace(step, verification=self._check(step.verification))
        match step:
            case model.CallStep():
                return self._call(step)
            case model.CommandStep() if check := self._check(step.verification):
                return structs.replace(
                    step, verification=check, confined_to=combined(check.sandbox)
                )
            case model.ChildStep():
                return structs.replace(step, plan=self.plan(step.plan))
            case model.BranchStep():
                arms = [arm._replace(steps=self._steps(arm.steps)) for arm in step.arms]
                return structs.replace(step, arms=arms)
            case model.CouncilStep():
                seats = [
                    structs.replace(seat, calls={k: self._call(v) for k, v in seat.calls.items()})
                    for seat in step.seats
                ]
                return structs.replace(step, seats=seats)
            case model.GroupStep():
                return structs.replace(step, steps=self._steps(step.steps))
        return step

    def _call(self, call: model.CallStep) -> model.CallStep:
        if call.sandbox:  # its verification has that one
            return call
        work = structs.replace(call.work, verification=self._check(call.work.verification))
        return structs.replace(call, work=work)

    def _check(self, check: Verification | None) -> Verification | None:
        return check and structs.replace(check, sandbox=combined(self._sandbox, check.sandbox))
