"""The fields of the form that sets a run up, from a workflow's params and a template's values."""

import json
import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from agister.common.jsonvalues import as_text
from agister.operations.start_body import RunBody
from agister.plan.expressions.evaluate import Text, as_param
from agister.plan.model import CallStep, ChildStep, Plan, steps_in
from agister.settings.formats.inputs import FromFile, Inputs, Param

_WHOLE_PARAM = re.compile(r"\$\{\s*param(?:\.(\w+)|\[['\"](.+?)['\"]\])\s*\}")


class Field(Struct, frozen=True, kw_only=True):
    name: str
    kind: Literal["plain", "json", "file"]
    description: str | None
    required: bool
    default: str
    value: str
    is_text: bool  # a file is given as its text, and not as a path


def fields_of(plan: Plan | None, saved: RunBody) -> list[Field]:
    """Return a field for each param. A saved value keeps one even if its param is gone."""
    declared = plan.input.params if plan else {}
    files = {*saved.text, *(_file_params(plan, {}) if plan else ())}
    names = dict.fromkeys([*declared, *saved.params, *saved.text])
    return [_field(name, declared.get(name), saved, is_file=name in files) for name in names]


def paid_agents(plan: Plan | None) -> list[str]:
    """Name the plan's agents that may cost money, which is all but scripted ones."""
    profiles = (b.profile for call in (plan.calls() if plan else ()) for b in call.bindings)
    return sorted({each.name for each in profiles if each.agent.runtime != "scripted"})


def _field(name: str, param: Param | None, saved: RunBody, *, is_file: bool) -> Field:
    default = as_param(param.default) if param else None
    values = {**saved.params, **saved.text}
    if name in saved.params:  # a form leaves an empty field out, so an empty text goes as JSON
        is_json = not isinstance(values[name], str) or not values[name]
    else:
        is_json = name not in values and not isinstance(default, str | None)
    value = json.dumps(values.get(name), ensure_ascii=False) if is_json else values.get(name)
    is_path = name in saved.params or not isinstance(default, Text | None)
    return Field(
        name=name,
        kind="json" if is_json else "file" if is_file else "plain",
        description=param.description if param else None,
        required=param is not None and param.default is None,
        default="" if default is None else as_text(default),
        value=str(value) if name in values else "",
        is_text=name in saved.text or not is_path,
    )


def _file_params(plan: Plan, known: dict[str, set[str]]) -> set[str]:
    """Return the params that the plan reads as a file, or passes whole to a step that does."""
    if plan.name not in known:
        names = _read_as_files(plan.input)
        for step in steps_in(plan.steps, children=False):
            if isinstance(step, CallStep):
                files = _read_as_files(step.work.process.input)
                names |= _params_named(map(step.given.get, files))
                names |= _read_as_files(Inputs(values=step.work.step_values))
            elif isinstance(step, ChildStep):
                names |= _params_named(map(step.given.get, _file_params(step.plan, known)))
        known[plan.name] = names
    return known[plan.name]


def _read_as_files(inputs: Inputs) -> set[str]:
    return _params_named(v.path for v in inputs.values.values() if isinstance(v, FromFile))


def _params_named(templates: Iterable[object]) -> set[str]:
    matches = (_WHOLE_PARAM.fullmatch(each) for each in templates if isinstance(each, str))
    return {match[1] or match[2] for match in matches if match}
