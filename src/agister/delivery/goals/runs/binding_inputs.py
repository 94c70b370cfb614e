"""A binding's params and attachments, and the check that a goal has all that they need."""

import ast
from pathlib import Path
from typing import Any

from agister.common.errors import AgisterError, Fix, RunError, reason
from agister.common.files import decode_text
from agister.common.jsonvalues import as_text
from agister.common.size_limits import MAX_BRIEF, read_limited, require_within
from agister.common.text import is_blank, suggest
from agister.delivery.goals.config import GoalSettings, goal_settings
from agister.delivery.goals.git.branch import users_checkout
from agister.delivery.goals.model import Goal
from agister.engine.agent.prompts import section
from agister.plan.documents.goals import GOAL_FIELDS, SKILL
from agister.plan.expressions.evaluate import render
from agister.plan.expressions.parser import expressions_in
from agister.plan.expressions.references import chain
from agister.settings.formats.goals import Binding


def admit_params(goal: Goal, home: Path) -> None:
    """Set apart the params of a new goal that only bindings read, and check every binding."""
    try:
        settings = goal_settings(Path(goal.directory), home)
    except AgisterError:
        if goal.params:
            raise
        return  # a goal may be queued before its settings are right
    read = _params_read([binding.params for binding in settings.all_bindings()])
    if goal.workflow:
        from agister.delivery.goals.runs.workflow_check import plan_of

        read -= plan_of(goal, home).input.params.keys()
    elif unread := [name for name in goal.params if name not in read]:
        for_workflow = Fix("for a workflow, name it with {option}", "workflow")
        fixes = suggest(unread[0], read, "leave it out"), for_workflow
        cause = f"no binding reads the param {unread[0]!r}"
        raise AgisterError(cause, *fixes, field=f"params.{unread[0]}")
    goal.binding_params = {name: value for name, value in goal.params.items() if name in read}
    goal.params = {name: value for name, value in goal.params.items() if name not in read}
    goal.text_params = [name for name in goal.text_params if name not in read]
    check_inputs(goal, settings)


def check_inputs(goal: Goal, settings: GoalSettings) -> None:
    for binding in settings.all_bindings():
        inputs_of(goal, binding)


def inputs_of(goal: Goal, binding: Binding) -> dict[str, str]:
    """Return the binding's own inputs by name. Raises if a param or a file is missing."""
    files = dict.fromkeys(name for name in binding.context if not name.startswith(SKILL))
    parts = {
        "params": [section("param", _param(goal, binding, name), name) for name in binding.params],
        "attachments": [section("file", _attachment(goal, binding, name), name) for name in files],
    }
    inputs = {name: "\n\n".join(sections) for name, sections in parts.items() if sections}
    for name, text in inputs.items():
        require_within(f"the text of the {name} of {binding.skill}", text, MAX_BRIEF)
    return inputs


def skills_of(binding: Binding) -> list[str]:
    attached = (name.removeprefix(SKILL) for name in binding.context if name.startswith(SKILL))
    return [*dict.fromkeys((binding.skill, *attached))]


def _param(goal: Goal, binding: Binding, name: str) -> str:
    template, given = binding.params[name], goal.params | goal.binding_params
    facts = {each: getattr(goal, "goal_id" if each == "id" else each) for each in GOAL_FIELDS}
    whose = f"the param {name!r} of the skill {binding.skill}"
    by_settings = "give it a value in goals.yaml"
    try:
        value = render(template, {"goal": facts, "param": given})
    except RunError as error:
        if not (missing := sorted(_params_read(template) - given.keys())):
            raise AgisterError(f"{whose}: {error.cause}", "correct it in goals.yaml") from None
        cause = f"{whose} needs the goal's param {missing[0]!r}, which is missing"
        fix = Fix(f"add the goal with {{option}} {missing[0]}=...", "param")
        raise AgisterError(cause, fix, by_settings, field=f"params.{missing[0]}") from None
    if value is None or is_blank(as_text(value)):
        fix = Fix("add the goal with a value in {option} that is not empty", "param")
        raise AgisterError(f"{whose} is empty", fix, by_settings, field="params")
    return as_text(value)


def _params_read(template: Any) -> set[str]:
    nodes = (node for expression in expressions_in(template) for node in ast.walk(expression.tree))
    chains = (chain(node) for node in nodes if isinstance(node, ast.Attribute | ast.Subscript))
    return {str(keys[1]) for keys in chains if keys and keys[0] == "param"}


def _attachment(goal: Goal, binding: Binding, name: str) -> str:
    """Read a file from the user's checkout, so that a goal cannot rewrite its judge's context."""
    checkout = users_checkout(goal)
    path = (checkout.root if checkout else Path(goal.directory)) / name
    try:
        if path.is_file():
            return decode_text(read_limited(path, MAX_BRIEF))
        problem = "is not a file" if path.exists() else "is missing"
    except OSError as error:
        problem = f"cannot be read ({reason(error)})"
    except ValueError as error:
        problem = str(error)
    cause = f"{path}, which is context for the skill {binding.skill}, {problem}"
    raise AgisterError(cause, "put a text file there", "take it out of `context` in goals.yaml")
