"""The one policy for tool calls: first the plan, then the hooks, then a person."""

from typing import Any

from agister.common.errors import RunError
from agister.engine.context import PendingRun
from agister.engine.limits import Limits
from agister.engine.tool_policy.hooks import HookRunner, for_event
from agister.plan.resolved import AgentBinding, ResolvedProcess
from agister.policy import tool_calls
from agister.record import events
from agister.runtimes.protocol import (
    Asking,
    Decision,
    PermissionRequested,
    ToolReturned,
    TurnRequest,
)
from agister.runtimes.servers.names import server_of

_BEYOND_PLAN = "The permission plan does not allow this call."


class ToolPolicy:
    def __init__(
        self, run: PendingRun, work: ResolvedProcess, binding: AgentBinding, turn: TurnRequest
    ) -> None:
        self.turn = turn
        self.asking = binding.profile.adapter.CAPABILITIES.asking or Asking(can_edit=False)
        self._run = run
        self._tools = work.process.tools
        self._profile = binding.profile
        self._hooks = HookRunner(run, self._tools.hooks, turn, binding.profile.agent.runtime)

    def _is_within_plan(self, call: PermissionRequested) -> bool:
        turn = self.turn
        if not self.asking.needs_plan_check or server_of(call.tool, turn.servers):
            return True
        return tool_calls.is_within_plan(
            call.tool, call.paths, turn.cwd, turn.primitives, turn.granted, turn.also_reads
        )

    def _permissions(self, tool: str) -> frozenset[str]:
        """Return those of the granted permissions that a tool could use."""
        granted = self.turn.granted
        if server := server_of(tool, self.turn.servers):
            return frozenset(server.grants)
        if tool in self.asking.shells or tool.startswith(tool_calls.MCP_PREFIX):
            return granted
        if primitive := self._profile.mapping.primitives.items.get(tool):
            return granted & {*primitive.grants, *primitive.if_allowed}
        return granted.intersection(self.asking.tools.get(tool, ()))

    def _why_ask(self, tool: str, arguments: Any) -> str | None:
        is_shell, is_unnamed = tool in self.asking.shells, tool == self.asking.unnamed_mcp
        use = tool_calls.ToolUse(tool, arguments, self._permissions(tool), is_shell, is_unnamed)
        return tool_calls.why_ask(self._tools.ask, use)

    def decide_at_once(self, call: PermissionRequested) -> Decision | None:
        """Decide a call in which neither a hook nor a person has a say."""
        if not self._is_within_plan(call):
            return Decision(False, _BEYOND_PLAN)
        if self._tools.hooks.before or self._why_ask(call.tool, call.input):
            return None
        return Decision(True)

    async def decide(self, call: PermissionRequested, limits: Limits) -> Decision:
        """Decide a call that `decide_at_once` could not. Raises if `limits` stop for a reason."""
        decision = await self._before(call.tool, call.input, limits)
        arguments = call.input if decision.edited is None else decision.edited
        if decision.allowed and (why := self._why_ask(call.tool, arguments)):
            answer = await self._ask(call.tool, arguments, why, limits)
            decision = decision if answer == Decision(True) else answer
        recorder = self._run.recorder
        shown, reason, edited = (
            for_event(recorder, value) for value in (call.input, decision.reason, decision.edited)
        )
        tool = for_event(recorder, call.tool)
        event = events.ToolDecided(tool, shown, decision.allowed, reason or None, edited)
        recorder.emit(event, self.turn.step)
        return decision

    async def _before(self, tool: str, arguments: Any, limits: Limits) -> Decision:
        permissions = sorted(self._permissions(tool))
        return await self._hooks.before(
            tool, arguments, permissions, limits, can_edit=self.asking.can_edit
        )

    async def _ask(self, tool: str, arguments: Any, why: str, limits: Limits) -> Decision:
        run, step = self._run, self.turn.step
        if scripted := run.overrides.approval(step):
            is_yes = scripted.decision == "approved"
            return Decision(True) if is_yes else Decision(False, "The test rejected this call.")
        answer = await run.control.ask_tool(
            step, tool, arguments, reason=why, can_edit=self.asking.can_edit, limits=limits
        )
        if limits.stopped.is_set():
            return Decision(False, "The call ended before it was answered.")
        if not answer.approved:
            because = f": {answer.reason}" if answer.reason else "."
            return Decision(False, f"A person rejected this call{because}")
        if answer.edited_args is None or answer.edited_args == arguments:
            return Decision(True)
        if not self.asking.can_edit or not isinstance(answer.edited_args, dict):
            return Decision(False, "A person edited this call in a way that cannot be run.")
        # The hooks may still deny what a person wrote, or edit it as they would the agent's.
        checked = await self._before(tool, answer.edited_args, limits)
        return Decision(True, edited=answer.edited_args) if checked == Decision(True) else checked

    def warn_if_beyond_plan(self, call: PermissionRequested) -> str | None:
        if call.tool not in tool_calls.JUDGED_KINDS or self._is_within_plan(call):
            return None
        warning = f"the agent used its {call.tool} tool beyond the plan, without asking"
        return f"{warning}; configure it to ask first"

    async def check_unasked(self, call: PermissionRequested, limits: Limits) -> None:
        """Raise if a call that ran undecided would not simply have been allowed."""
        why = self._why_ask(call.tool, call.input)
        if why is None and await self._before(call.tool, call.input, limits) != Decision(True):
            why = "a hook would not have let it through"
        if why:
            runtime = self._profile.agent.runtime
            cause = f"{runtime} ran {call.tool} without waiting for a decision ({why})"
            raise RunError("runtime", cause, "configure the agent to ask", "bind another agent")

    async def after(self, returned: ToolReturned, limits: Limits) -> None:
        await self._hooks.after(returned, sorted(self._permissions(returned.call.tool)), limits)
