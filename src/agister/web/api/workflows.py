"""The workflows that a served directory has."""

from typing import Annotated, Any

import msgspec
from litestar import get
from litestar.params import FromPath, FromQuery
from litestar.types import ControllerRouterHandler
from msgspec import Meta, Struct

from agister.common.errors import AgisterError
from agister.common.text import listing
from agister.engine.project import require_document
from agister.operations.scope import ServerScope, TheSite
from agister.plan import describe
from agister.plan.resolver import Resolver
from agister.record.redact_json import redacted
from agister.settings.files import Ref
from agister.web.api.openapi import failures
from agister.web.errors import Refusal


class Workflow(Struct, kw_only=True):
    name: str
    description: Any
    layers: list[str]
    status: Annotated[str, Meta(description="`ok`, or else `reason` says why it cannot run")]
    reason: str | None


class Workflows(Struct):
    workflows: list[Workflow]


class WorkflowDetails(Workflow, kw_only=True):
    params: dict[str, dict[str, Any]] = {}
    inputs: dict[str, Any] = {}
    hold: str | None = None
    timeout: float | None = None
    max_cost_usd: float | None = None
    steps: list[dict[str, Any]] = []
    documents: list[dict[str, Any]]
    refusals: list[dict[str, Any]]
    warnings: list[dict[str, Any]]


@get("/workflows", sync_to_thread=True, responses=failures(409))
def list_workflows(site: TheSite, dir: FromQuery[str | None] = None) -> Workflows:
    """Each workflow, and whether it can run."""
    resolver = _resolver(site, dir)
    refs = (Ref("workflow", name) for name in resolver.settings.names("workflow"))
    found = [describe.entry(resolver, ref) for ref in refs]
    return redacted(Workflows(msgspec.convert(found, list[Workflow])))


@get("/workflows/{name:str}", sync_to_thread=True, responses=failures(404, 409))
def show_workflow(
    site: TheSite, name: FromPath[str], dir: FromQuery[str | None] = None
) -> WorkflowDetails:
    """A workflow's params, limits, steps and problems, and the layer that gave each field."""
    resolver, ref = _resolver(site, dir), Ref("workflow", name)
    try:
        require_document(resolver.settings, ref)
    except AgisterError as error:
        raise Refusal(404, str(error), "name") from None
    details = msgspec.to_builtins(describe.details(resolver, ref), enc_hook=str)
    return redacted(msgspec.convert(details, WorkflowDetails))


def _resolver(site: ServerScope, directory: str | None) -> Resolver:
    settings = site.launch(directory).settings
    if settings.problems:
        raise Refusal(409, listing(map(str, settings.problems), 3), "dir", kind="settings")
    return Resolver(settings)


ROUTES: list[ControllerRouterHandler] = [list_workflows, show_workflow]
