"""Describe each step of a plan, so that a drawing needs no knowledge of the kinds of step."""

from typing import Any, Literal, assert_never

import msgspec
from msgspec import Struct, structs

from agister.common.text import one_line
from agister.plan import model

Json = dict[str, Any]
# How the children run: one after another, at the same time, again and again, or only one of them.
Layout = Literal["sequence", "together", "loop", "choice"]


class StepView(Struct, frozen=True):
    """One step, or one arm of a choice. An arm's `kind` is "arm"."""

    headline: str
    data: Json  # what `workflow show --json` gives for it
    children: "list[StepView]" = []
    layout: Layout = "sequence"
    loop_label: str = ""  # what one round of a loop is, such as "each item"
    kind: str = "arm"
    node: str = ""
    condition: str | None = None

    @property
    def title(self) -> str:
        return f"{self.node}: {self.headline}" if self.node else self.headline


def step_views(plan: model.Plan) -> list[StepView]:
    return _views(plan.steps, set())


def _views(steps: list[model.Step], described: set[str]) -> list[StepView]:
    """`described` collects the child workflows whose steps have been given."""
    views = []
    for step in steps:
        view, condition = _view(step, described), step.condition and step.condition.source
        common = {
            "kind": step.kind,
            "node": step.node or None,
            "if": condition,
            "on_failure": step.on_failure,
            "reuse": step.reusable,
        }
        data = common | view.data
        if isinstance(step, model.GroupStep | model.ChildStep):
            data["steps"] = [child.data for child in view.children]
        views.append(
            structs.replace(view, data=data, kind=step.kind, node=step.node, condition=condition)
        )
    return views


def _view(step: model.Step, described: set[str]) -> StepView:
    match step:
        case model.CallStep():
            return _call(step)
        case model.CommandStep():
            return _command(step)
        case model.ApprovalStep():
            data = {"question": step.question, "timeout": step.timeout}
            return StepView(f"approve: {one_line(step.question, 80)}", data)
        case model.ChildStep():
            return _child(step, described)
        case model.CouncilStep():
            return _council(step)
        case model.ParallelStep():
            return _parallel(step, _views(step.steps, described))
        case model.ForEachStep():
            return _for_each(step, _views(step.steps, described))
        case model.RepeatStep():
            return _repeat(step, _views(step.steps, described))
        case model.BranchStep():
            arms = [_arm(arm, _views(arm.steps, described)) for arm in step.arms]
            return StepView("branch", {"arms": [arm.data for arm in arms]}, arms, "choice")
        case _:
            assert_never(step)


def _call(step: model.CallStep) -> StepView:
    process, profile = step.work, step.binding.profile
    what = "ask" if process.is_ask else f"process {process.name}"
    runtime = ", ".join(filter(None, (profile.agent.runtime, profile.agent.model)))
    data = {
        "process": None if process.is_ask else process.name,
        **_binding(step.binding),
        "fallback": step.fallback and _binding(step.fallback),
        "with": step.given,
        "session": step.session if step.goes_on else None,
        "inputs": msgspec.to_builtins(process.process.input.values),
    }
    return StepView(f"{what} on agent {profile.name} ({runtime})", data)


def _binding(binding: model.AgentBinding) -> Json:
    return {
        "agent": binding.profile.name,
        "runtime": binding.profile.agent.runtime,
        "model": binding.profile.agent.model,
        "plan": msgspec.to_builtins(binding.permissions),
    }


def _command(step: model.CommandStep) -> StepView:
    data = {"run": step.run, "access": step.access, "env": [*step.env], "timeout": step.timeout}
    return StepView(f"run {one_line(step.run, 80)} ({step.access})", data)


def _child(step: model.ChildStep, described: set[str]) -> StepView:
    """List a child workflow's steps at its first use only, or shared children would multiply."""
    name = step.plan.name
    data = {"workflow": name, "with": step.given, "as_above": name in described}
    if name in described:
        return StepView(f"workflow {name} (as above)", data)
    described.add(name)
    return StepView(f"workflow {name}", data, _views(step.inner, described))


def _council(step: model.CouncilStep) -> StepView:
    members = ", ".join(seat.name for seat in step.seats)
    data = {
        "council": step.name,
        "mode": step.mode,
        "guardrails": msgspec.to_builtins(step.guardrails),
        "chair": step.chair,
        "scribe": step.scribe,
        "with": step.given,
        "members": [_seat(seat) for seat in step.seats],
    }
    return StepView(f"council {step.name} in {step.mode} mode ({members})", data)


def _seat(seat: model.Seat) -> Json:
    """Describe a member, with the widest permissions that any of its tasks has."""
    call = max(seat.calls.values(), key=lambda call: call.writes)
    return {
        "name": seat.name,
        "role": seat.role,
        "debates": seat.debates,
        **_binding(call.binding),
        "fallback": call.fallback and _binding(call.fallback),
    }


def _parallel(step: model.ParallelStep, children: list[StepView]) -> StepView:
    width = f", {step.max_parallel} at a time" if step.max_parallel else ""
    data = {"max": step.max_parallel, "require": step.require}
    return StepView(f"parallel{width}; {step.require} must complete", data, children, "together")


def _for_each(step: model.ForEachStep, children: list[StepView]) -> StepView:
    width = f", {step.max_parallel} at a time" if step.max_parallel > 1 else ""
    headline = f"for each in {one_line(step.items.source, 80)}{width}"
    data = {"in": step.items.source, "max": step.max_parallel, "require": step.require}
    return StepView(headline, data, children, "loop", "each item")


def _repeat(step: model.RepeatStep, children: list[StepView]) -> StepView:
    until = step.until and step.until.source
    headline = f"repeat {step.max_passes} times"
    if until:
        headline = f"repeat at most {step.max_passes} times, until {one_line(until, 120)}"
        if step.on_exhausted == "continue":
            headline += ", then go on regardless"
    data = {"max": step.max_passes, "until": until, "on_exhausted": step.on_exhausted}
    return StepView(headline, data, children, "loop", "each pass")


def _arm(arm: model.BranchArm, children: list[StepView]) -> StepView:
    source = arm.condition and arm.condition.source
    headline = f"if {one_line(source, 120)}" if source else "otherwise"
    data = {"if": source, "steps": [child.data for child in children]}
    return StepView(headline, data, children, condition=source)
