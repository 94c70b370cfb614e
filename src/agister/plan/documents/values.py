"""Check the params and values of a process or a workflow."""

import msgspec

from agister.common.text import suggest
from agister.plan.expressions import typecheck
from agister.plan.resolution import Resolution
from agister.settings.briefs import heading_level
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats.brief import Brief
from agister.settings.formats.inputs import FromFile, FromParam, Inputs


def scope_of(owner: Document, inputs: Inputs) -> dict[str, typecheck.Shape]:
    params = typecheck.named(inputs.params, "param", "declare it under input.params")
    values = typecheck.named(inputs.values, "value", "declare it under input.values")
    return {
        "param": None if owner.why_lost("input", "params") else params,
        "value": None if owner.why_lost("input", "values") else values,
    }


def check_values(resolution: Resolution, owner: Document, inputs: Inputs) -> dict[str, Brief]:
    """Check params and values, and return the brief forms that the values name."""
    forms: dict[str, Brief] = {}
    for name in inputs.params:
        if not name or "=" in name:
            resolution.refuse_at(
                owner, ("input", "params", name), "cannot name a param", "leave out ="
            )
    earlier: list[str] = []
    whole = scope_of(owner, inputs)
    for name, value in inputs.values.items():
        path = ("input", "values", name)
        scope = whole | {
            "value": typecheck.named(earlier, "earlier value", "declare it above this one")
        }
        param = (value.name or name) if isinstance(value, FromParam) else None
        if param and whole["param"] and param not in inputs.params:
            fix = suggest(param, inputs.params, "declare it under input.params")
            resolution.refuse_at(owner, (*path, "name"), f"there is no param {param!r}", fix)
        resolution.check_template(msgspec.to_builtins(value), scope, owner, path)
        for form in (value.form or ()) if isinstance(value, FromFile) else ():
            if brief := resolution.named("brief", form, owner, (*path, "form")):
                check_form(
                    resolution, resolution.documents[Ref("brief", form.removeprefix("brief:"))]
                )
                forms[form] = brief
        earlier.append(name)
    resolution.check_template(inputs.instruction, whole, owner, ("input", "instruction"))
    return forms


def check_form(resolution: Resolution, document: Document) -> None:
    via = () if document.ref == resolution.ref else (str(document.ref),)
    for index, part in enumerate(document.value.parts):
        if heading_level(part.heading) is None:
            message = f"{part.heading!r} is not a Markdown heading"
            fix = 'write it in quotes with its level, as "## Goal"'
            resolution.refuse(document.problem(("parts", index, "heading"), message, fix), *via)
