"""The tools that describe workflows."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from agister.engine.project import require_document
from agister.mcp.served import Served
from agister.mcp.tool import Arguments, Tool
from agister.plan import describe
from agister.settings.files import Ref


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


def list_workflows(served: Served, given: Arguments) -> Workflows:
    """List the workflows of the served repository, and which of them this server may start."""
    resolver = served.resolver()
    found = [
        describe.entry(resolver, Ref("workflow", name)) | {"can_start": name in served.allowed}
        for name in resolver.settings.names("workflow")
    ]
    return Workflows(msgspec.convert(found, list[Workflow]))


def show_workflow(served: Served, given: OneWorkflow) -> WorkflowDetails:
    """Show a workflow's params, limits, steps and agents, and whether it writes files."""
    resolver, ref = served.resolver(), Ref("workflow", given.workflow)
    require_document(resolver.settings, ref)
    details = describe.details(resolver, ref) | {"can_start": given.workflow in served.allowed}
    return msgspec.convert(msgspec.to_builtins(details, enc_hook=str), WorkflowDetails)


TOOLS = [Tool(list_workflows), Tool(show_workflow)]
