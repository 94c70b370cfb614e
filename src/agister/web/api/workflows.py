"""The workflows that a served directory has."""

from typing import Annotated, Any

from litestar.params import FromPath, FromQuery
from msgspec import Meta, Struct

from agister.operations.workflows import (
    as_struct,
    checked_resolver,
    workflow_details,
    workflow_entries,
)
from agister.record.redact import redacted
from agister.web.api.openapi import failures, read_route
from agister.web.site import TheSite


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


@read_route("/workflows", responses=failures(409))
def list_workflows(site: TheSite, dir: FromQuery[str | None] = None) -> Workflows:
    """Each workflow, and whether it can run."""
    entries = workflow_entries(checked_resolver(site.project(dir).settings))
    return redacted(Workflows([as_struct(entry, Workflow) for entry in entries]))


@read_route("/workflows/{name:str}")
def show_workflow(
    site: TheSite, name: FromPath[str], dir: FromQuery[str | None] = None
) -> WorkflowDetails:
    """A workflow's params, limits, steps and problems, and the layer that gave each field."""
    details = workflow_details(checked_resolver(site.project(dir).settings), name)
    return redacted(as_struct(details, WorkflowDetails))
