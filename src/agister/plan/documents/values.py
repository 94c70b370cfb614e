"""Check the params and values of a process or a workflow."""

import msgspec
from msgspec import structs

from agister.common.text import suggest
from agister.plan.cursor import Cursor
from agister.plan.expressions import typecheck
from agister.settings.briefs import heading_level
from agister.settings.files import Ref
from agister.settings.formats.brief import Brief
from agister.settings.formats.inputs import FromFile, FromParam, Inputs, Value


def scope_of(top: Cursor, inputs: Inputs) -> dict[str, typecheck.Shape]:
    params = typecheck.named(inputs.params, "param", "declare it under input.params")
    values = typecheck.named(inputs.values, "value", "declare it under input.values")
    return {
        "param": None if top.is_lost("input", "params") else params,
        "value": None if top.is_lost("input", "values") else values,
    }


def check_values(top: Cursor, inputs: Inputs) -> dict[str, Brief]:
    """Check params and values, and return the brief forms that the values name."""
    top = structs.replace(top, scope=scope_of(top, inputs))
    for name in inputs.params:
        if not name or "=" in name:
            top.at("input", "params", name).refuse("cannot name a param", "leave out =")
    forms = check_sources(top.at("input", "values"), inputs.values, [])
    top.at("input", "instruction").check_template(inputs.instruction)
    return forms


def check_step_values(step: Cursor, values: dict[str, Value]) -> tuple[Cursor, dict[str, Brief]]:
    """Check an ask's own values. Return the step with them in scope, and their brief forms."""
    outer, here = step.scope["value"], step.at("values")
    if "prompt" in values:
        here.at("prompt").refuse("has the name of the input that holds the ask", "rename the value")
    if not values and not here.is_lost():
        return step, {}
    if outer is None or here.is_lost():
        return step.seeing(value=None), {}
    forms = check_sources(here, values, [*outer["properties"]])
    return step.seeing(value=typecheck.named([*outer["properties"], *values], "value")), forms


def check_sources(top: Cursor, values: dict[str, Value], earlier: list[str]) -> dict[str, Brief]:
    forms: dict[str, Brief] = {}
    params = top.scope["param"]
    for name, value in values.items():
        here = top.at(name)
        param = (value.name or name) if isinstance(value, FromParam) else None
        if param and params and param not in params["properties"]:
            fix = suggest(param, params["properties"], "declare it under input.params")
            here.at("name").refuse(f"there is no param {param!r}", fix)
        above = typecheck.named(earlier, "earlier value", "declare it above this one")
        here.seeing(value=above).check_template(msgspec.to_builtins(value))
        for index, form in enumerate((value.form or ()) if isinstance(value, FromFile) else ()):
            if not here.is_lost("form", index) and (brief := here.at("form").load("brief", form)):
                ref = Ref("brief", form.removeprefix("brief:"))
                check_form(top.top_of(top.resolution.documents[ref]), str(ref))
                forms[form] = brief
        earlier = [*earlier, name]
    return forms


def check_form(top: Cursor, *via: str) -> None:
    for index, part in enumerate(top.document.value.parts):
        if heading_level(part.heading) is None:
            message = f"{part.heading!r} is not a Markdown heading"
            fix = 'write it in quotes with its level, as "## Goal"'
            top.resolution.refuse(top.at("parts", index, "heading").problem(message, fix), *via)
