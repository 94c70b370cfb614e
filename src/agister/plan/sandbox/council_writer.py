"""Plan a council's writer a second time, for a machine where a sandbox works."""

from msgspec import structs

from agister.plan.cursor import Cursor
from agister.plan.documents.node import NodePlanner
from agister.plan.model import CallStep
from agister.plan.model_choice import with_choice
from agister.plan.resolution import Resolution
from agister.settings.formats.sandbox import SandboxSettings


def sandboxed_writer(here: Cursor, call: CallStep) -> CallStep | None:
    """Return the call with its agent in a sandbox, or None if the agent may not work there.

    Nobody asked for this sandbox, so it refuses nothing, and the check stays as it is.
    """
    profiles = (binding.profile for binding in call.bindings)
    if not all(each.adapter.CAPABILITIES.sandbox_needs or each.agent.script for each in profiles):
        return None
    apart = Resolution(here.resolver.settings, here.document.ref)
    planner = NodePlanner(structs.replace(here, resolution=apart), call.node)
    work = structs.replace(call.work, sandbox=SandboxSettings())
    bound = planner.call_on(work, call.binding.profile.name, {})
    if bound is None or apart.findings:
        return None
    confined = structs.replace(call, work=work, binding=bound.binding, fallback=bound.fallback)
    return with_choice(confined, call.choice)
