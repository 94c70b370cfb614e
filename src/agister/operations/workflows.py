"""List and describe the workflows of a project."""

from typing import Any, TypeVar

import msgspec

from agister.common.errors import RunError
from agister.common.text import listing
from agister.engine.project import require_document
from agister.operations.errors import blaming
from agister.plan import describe
from agister.plan.resolver import Resolver
from agister.settings.catalog import Settings
from agister.settings.files import Ref

_Shape = TypeVar("_Shape", bound=msgspec.Struct)


def checked_resolver(settings: Settings) -> Resolver:
    """Return a resolver, unless a problem that belongs to no one document spoils the settings."""
    if settings.problems:
        error = RunError("settings", listing(map(str, settings.problems), 3), field="dir")
        error.category = "conflict"
        raise error
    return Resolver(settings)


def workflow_entries(resolver: Resolver) -> list[dict[str, Any]]:
    """Return each workflow's name and description, and whether it can run."""
    names = resolver.settings.names("workflow")
    return [describe.entry(resolver, Ref("workflow", name)) for name in names]


def workflow_details(resolver: Resolver, name: str) -> dict[str, Any]:
    """Return a workflow's params, limits, steps and problems."""
    ref = Ref("workflow", name)
    with blaming("name", "not_found"):
        require_document(resolver.settings, ref)
    return describe.details(resolver, ref)


def as_struct(details: dict[str, Any], kind: type[_Shape]) -> _Shape:
    """Fit details to the struct by which a front end describes a workflow."""
    return msgspec.convert(msgspec.to_builtins(details, enc_hook=str), kind)
