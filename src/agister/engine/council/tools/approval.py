"""Hold the use of a tool that is listed in `approval_required` until a person answers."""

from typing import Any

from agister.engine.council.tools.tool import Caller, Refused
from agister.plan.council_tools import matching


async def approved_arguments(
    caller: Caller, tool: str, arguments: dict[str, Any]
) -> dict[str, Any]:
    """Return the arguments to use, which the person may have edited. Raises Refused at a no."""
    if tool not in matching(caller.council.guardrails.approval_required):
        return arguments
    run = caller.run
    if scripted := run.overrides.approval(caller.call):
        if scripted.decision != "approved":
            raise Refused("the test rejected this call")
        return arguments
    why = f"{caller.member} asks, and the council's approval_required lists it"
    answer = await run.control.ask_tool(
        caller.call, tool, arguments, reason=why, can_edit=True, limits=caller.limits
    )
    if not answer.approved:
        raise Refused(f"it was not approved: {answer.reason or 'a person rejected it'}")
    if answer.edited_args is None:
        return arguments
    if not isinstance(answer.edited_args, dict):
        raise Refused("a person edited this call in a way that cannot be run")
    return answer.edited_args
