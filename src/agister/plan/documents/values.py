"""Check the params and values of a process or a workflow."""

import msgspec
from msgspec import structs

from agister.common.text import suggest
from agister.plan.cursor import Cursor
from agister.plan.expressions import typecheck
from agister.settings.briefs import heading_level
from agister.settings.files import Ref
from agister.settings.formats.brief import Brief
from agister.settings.formats.inputs import FromFile, FromParam, Inputs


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
    forms: dict[str, Brief] = {}
    earlier: list[str] = []
    for name, value in inputs.values.items():
        here = top.at("input", "values", name)
        param = (value.name or name) if isinstance(value, FromParam) else None
        if param and top.scope["param"] and param not in inputs.params:
            fix = suggest(param, inputs.params, "declare it under input.params")
            here.at("name").refuse(f"there is no param {param!r}", fix)
        above = typecheck.named(earlier, "earlier value", "declare it above this one")
        here.seeing(value=above).check_template(msgspec.to_builtins(value))
        for form in (value.form or ()) if isinstance(value, FromFile) else ():
            if brief := here.at("form").load("brief", form):
                ref = Ref("brief", form.removeprefix("brief:"))
                check_form(top.top_of(top.resolution.documents[ref]), str(ref))
                forms[form] = brief
        earlier.append(name)
    top.at("input", "instruction").check_template(inputs.instruction)
    return forms


def check_form(top: Cursor, *via: str) -> None:
    for index, part in enumerate(top.document.value.parts):
        if heading_level(part.heading) is None:
            message = f"{part.heading!r} is not a Markdown heading"
            fix = 'write it in quotes with its level, as "## Goal"'
            top.resolution.refuse(top.at("parts", index, "heading").problem(message, fix), *via)
