"""Refuse a request's models if they fit no call, or calls of several runtimes."""

from agister.common.errors import Fix, RunError
from agister.common.text import listing, suggest
from agister.plan.model import JUDGE, Plan
from agister.record.request import Request


def check_models(request: Request, plan: Plan) -> None:
    nodes = plan.agent_nodes()
    if unknown := sorted(request.models.keys() - {"*", *nodes}):
        cause = f"workflow {plan.name} has no node {unknown[0]!r} to give a model to"
        raise RunError("input", cause, suggest(unknown[0], nodes), field="model")
    if request.models and not nodes:
        cause = f"workflow {plan.name} calls no agent, so it takes no model"
        raise RunError("input", cause, Fix("leave out {option}", "model"), field="model")
    by_runtime: dict[str, dict[str, None]] = {}
    for call in plan.calls():
        profile = call.binding.profile
        if "model" in profile.replaced and not profile.adapter.CAPABILITIES.takes_model:
            cause = f"a model cannot be passed to {profile.agent.runtime}, which runs {call.node}"
            raise RunError("input", cause, Fix("leave out {option}", "model"), field="model")
        if call.choice.is_for_all:
            # A judge goes by the name of its `best_of`, which its site has before its own.
            node = call.site.partition(":")[2].split("/")[-2] if call.node == JUDGE else call.node
            by_runtime.setdefault(profile.agent.runtime, {})[node] = None
    if len(by_runtime) > 1:
        model = request.models["*"]
        found = " and ".join(f"{name} ({listing(own)})" for name, own in by_runtime.items())
        cause = f"model {model} cannot be for every call, since they run on {found}"
        by_node = Fix("give each node its model with {option} NODE=MODEL", "model")
        one_agent = Fix("bind them all to one agent with {option}", "agent")
        raise RunError("input", cause, by_node, one_agent, field="model")
