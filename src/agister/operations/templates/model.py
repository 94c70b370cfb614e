"""A template as a caller sends it, changes it and gets it back."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from agister.operations.start_body import RunBody


class TemplateProblem(Struct, frozen=True, kw_only=True):
    field: str
    message: str
    fix: str
    stops_run: Annotated[bool, Meta(description="False for what only looks like a slip")] = True


class TemplateBody(RunBody, kw_only=True, forbid_unknown_fields=True):
    """A run's set-up, whose texts may hold {{variables}}."""

    name: Annotated[str, Meta(min_length=1, max_length=200)]
    description: Annotated[str, Meta(max_length=2000)] | None = None
    # A program may send an answer back, less the fields that it knows to be the server's.
    revision: Annotated[str | None, Meta(description="In a PUT, the same as the query's")] = None
    problems: Annotated[list[TemplateProblem], Meta(description="Ignored")] = msgspec.field(
        default_factory=list
    )


class TemplateChange(Struct, kw_only=True, forbid_unknown_fields=True):
    """Fields are named like `label`, and one entry of a map like `params.tone`."""

    set: Annotated[dict[str, Any], Meta(description="New values, by field")] = {}
    unset: Annotated[list[str], Meta(description="Fields to take out")] = []


class Template(RunBody, kw_only=True, omit_defaults=False):
    """Of one that is unreadable or newer, no more is known than its id, revision and status."""

    id: str
    name: str | None = None
    description: str | None = None
    variables: list[str] = msgspec.field(default_factory=list)
    status: Literal["ok", "unreadable", "newer"] = "ok"
    problem: Annotated[str | None, Meta(description="Why the file cannot be read")] = None
    revision: Annotated[str, Meta(description="Changes whenever the template does")] = ""
    problems: list[TemplateProblem] = msgspec.field(default_factory=list)


def set_up_of(body: RunBody) -> dict[str, Any]:
    """Return the run's fields that are set. The description counts only with a topic."""
    blank = RunBody()
    fields = {name: getattr(body, name) for name in RunBody.__struct_fields__}
    if body.topic is None:
        del fields["description"]
    return {name: value for name, value in fields.items() if value != getattr(blank, name)}
