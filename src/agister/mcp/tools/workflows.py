"""The tools that describe workflows."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from agister.mcp.tool import Arguments, Served, Tool
from agister.operations.workflows import as_struct, workflow_details, workflow_entries


class Workflow(Struct, kw_only=True):
    name: str
    description: Any
    status: Annotated[str, Meta(description="`ok`, or else `reason` says why it cannot run")]
    reason: str | None
    can_start: Annotated[bool, Meta(description="Whether this server's start_run takes it")]


class Workflows(Struct):
    workflows: list[Workflow]


class WorkflowDetails(Workflow, kw_only=True):
    params: dict[str, dict[str, Any]] = {}
    inputs: dict[str, Any] = {}
    hold: Annotated[str | None, Meta(description="`exclusive` if it writes, else `shared`")] = None
    timeout: float | None = None
    max_cost_usd: float | None = None
    steps: list[dict[str, Any]] = []


class OneWorkflow(Arguments):
    workflow: str


def list_workflows(served: Served, args: Arguments) -> Workflows:
    """List the workflows of the served repository, and which of them this server may start."""
    entries = workflow_entries(served.resolver())
    return Workflows([as_struct(_with_can_start(served, each), Workflow) for each in entries])


def show_workflow(served: Served, args: OneWorkflow) -> WorkflowDetails:
    """Show a workflow's params, limits, steps and agents, and whether it writes files."""
    details = workflow_details(served.resolver(), args.workflow)
    return as_struct(_with_can_start(served, details), WorkflowDetails)


def _with_can_start(served: Served, workflow: dict[str, Any]) -> dict[str, Any]:
    return workflow | {"can_start": workflow["name"] in served.allowed}


TOOLS: list[Tool] = [list_workflows, show_workflow]
