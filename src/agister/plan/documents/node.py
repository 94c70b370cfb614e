"""Resolve what one node of a workflow uses, and bind its process to an agent."""

import re
from collections.abc import Collection
from typing import Any

from msgspec import structs

from agister.common.text import listing, suggest
from agister.plan.cursor import Cursor
from agister.plan.documents.agent import check_choice
from agister.plan.documents.process import embed_process
from agister.plan.documents.route import routing_for
from agister.plan.documents.values import check_step_values
from agister.plan.expressions import typecheck
from agister.plan.model import JUDGE, CallStep, Plan
from agister.plan.model_choice import requested, with_choice
from agister.plan.resolved import AgentBinding, ModelChoice, ResolvedProcess
from agister.plan.servers.grants import ServerRefused, with_servers
from agister.plan.tool_asking import asking_problems, asking_warnings
from agister.plan.tool_permissions import Unsatisfiable, can_be_granted, plan_permissions
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats.inputs import FromCollection, FromParam, Inputs, Param
from agister.settings.formats.process import Process, Workspace
from agister.settings.formats.workflow import Call, Step
from agister.settings.problems import Problem

NODE = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
NODE_FIX = "use a letter, then up to 63 letters, digits, - or _"


class NodePlanner:
    """Plans one node, and reports problems at its place in the workflow's file."""

    def __init__(self, here: Cursor, node: str, *, agent_field: str = "agent") -> None:
        self.here = here
        self.agent_field = agent_field  # the field that names its agent
        self.node = node
        self.resolver = here.resolver
        self.documents: dict[Ref, Document] = {}  # all that the node uses

    def refuse(self, field: str, message: str, fix: str) -> None:
        self.here.resolution.refuse(self._problem(field, message, fix))

    def _problem(self, field: str, message: str, fix: str) -> Problem:
        problem = self.here.at(field).problem(message, fix)
        return problem if self.here.is_lost(field) else structs.replace(problem, node=self.node)

    def use(self, ref: Ref, field: str, fallback_of: str | None = None) -> Any:
        if not self.here.at(field).check_exists(ref):
            return None
        resolved, resolution = self.resolver.resolve(ref)
        used = resolution.as_fallback_of(fallback_of) if fallback_of else resolution
        self.here.resolution.absorb(used, f"node {self.node}")
        self.documents |= resolution.documents
        return resolved

    def process(self, uses: str) -> ResolvedProcess | None:
        kind, _, name = uses.partition(":")
        if kind == "council":
            self.refuse("uses", f"{uses} cannot stand here", "make it the join, or use steps")
        elif kind == "verify":
            self.refuse("uses", f"{uses} cannot stand here", "use steps")
        elif kind != "process" or not name:
            fix = f"write process:{name or kind}, or in steps workflow:{name or kind}"
            self.refuse("uses", f"{uses!r} names no process", fix)
        elif extenders := self.resolver.settings.extenders(name):
            fix = f"bind a process that extends it ({listing(extenders)})"
            self.refuse("uses", f"{uses} is a base, which is not work", fix)
        else:
            work: ResolvedProcess | None = self.use(Ref("process", name), "uses")
            return work
        return None

    def ask_process(self, step: Step) -> ResolvedProcess:
        """Make the process that an ask step stands for."""
        here, forms = check_step_values(self.here, step.values)
        here.at("ask").check_template(step.ask)
        prompt = FromParam(name="ask", allow_empty=False)
        process = Process(
            prompt="",
            session="resumable",
            input=Inputs(params={"ask": Param()}, values={"prompt": prompt}),
            workspace=Workspace(access=step.access),
            tools=step.tools,
            mcp=step.mcp,
            timeout=step.timeout,
            output=step.output,
            verify=step.verify,
            guards=step.guards,
            sandbox=step.sandbox,
        )
        ref = Ref("ask", self.node)
        resolved, documents = embed_process(here, ref, process, f"node {self.node}")
        self.here.resolution.absorb(self.resolver.resolve(Ref("service", "service"))[1])
        self.documents |= documents
        routing = routing_for(here.at("values"), step.values)
        return structs.replace(resolved, step_values=step.values, forms=forms, routing=routing)

    def child(self, name: str) -> Plan | None:
        if cycle := self.resolver.workflow_graph.cycle(self.here.document.ref.name, name):
            message = f"this makes a cycle of workflows ({' > '.join(cycle)})"
            self.refuse("uses", message, "loop with repeat instead")
            return None
        plan: Plan | None = self.use(Ref("workflow", name), "uses")
        return plan

    def call(
        self,
        work: ResolvedProcess | None,
        agent: str,
        given: dict[str, Any],
        written: Call | Step | None = None,
        **common: Any,
    ) -> CallStep | None:
        """Plan a call on `agent` and the model `written` beside it, or on the request's."""
        agents = self.resolver.agents
        bound = agents.get(self.node, agents.get("*", agent))
        call = self.call_on(work, bound, given, **common)
        if call is None:
            return None
        # A step's model and effort are for the agent that it names. Another may not know them.
        is_own = bound.removeprefix("agent:") == agent.removeprefix("agent:")
        choice = self._written_choice(written, call) if written and is_own else ModelChoice()
        return with_choice(call, requested(choice, self.resolver.models, self.node))

    def _written_choice(self, written: Call | Step, call: CallStep) -> ModelChoice:
        choice, profile = ModelChoice(written.model, written.effort), call.binding.profile
        for field in ("model", "effort"):
            text = getattr(written, field)
            if text is not None and "${" in text:
                fix = "write its name; `run --model` chooses a model for one run"
                self.refuse(field, "is never interpolated", fix)
                return ModelChoice()
            if text is not None and (not text.strip() or text != text.strip()):
                self.refuse(field, f"cannot be {text!r}", "write a name, or leave it out")
                return ModelChoice()
        able = profile.adapter.CAPABILITIES
        check_choice(self.here, choice, profile.agent.runtime, profile.mapping, able)
        return choice

    def call_on(
        self, work: ResolvedProcess | None, agent: str, given: dict[str, Any], **common: Any
    ) -> CallStep | None:
        """Plan a call on `agent`, whatever the request rebinds."""
        binding = self._bind(work, agent)
        if work is None or binding is None:
            return None
        first, second = binding.profile.name, binding.profile.agent.fallback
        fallback = None  # a missing one is reported where the agent is resolved
        if second and second != first and self.resolver.settings.get(Ref("agent", second)):
            fallback = self._bind(work, second, first)
        return CallStep(
            **{"node": self.node, **common},
            work=work,
            binding=binding,
            fallback=fallback,
            given=given,
            documents=list(self.documents.values()),
        )

    def _bind(
        self, work: ResolvedProcess | None, agent: str, fallback_of: str | None = None
    ) -> AgentBinding | None:
        field = self.agent_field
        profile = self.use(Ref("agent", agent.removeprefix("agent:")), field, fallback_of)
        if work is None or profile is None or not can_be_granted(work, self.resolver.service):
            return None
        on = f"{work.label} on agent:{profile.name}"
        on += f", the fallback of agent:{fallback_of}" if fallback_of else ""
        try:
            permissions = plan_permissions(work, profile, self.resolver.service)
        except Unsatisfiable as error:
            fix = "bind another agent, or change what the process asks for"
            self.refuse(field, f"{on}: {error}", fix)
            return None
        for warning in permissions.warnings:
            owner = "step" if work.is_ask else "process"
            fix = f"to accept this, add them to the {owner}'s tools.allow"
            if work.name == JUDGE:
                fix = "to avoid this, name another agent as the judge"
            self.here.resolution.warnings.append(self._problem(field, warning, fix))
        for message, fix in asking_problems(work.process.tools, profile, self.resolver.service):
            self.refuse(field, f"{on}: {message}", fix)
        for message, fix in asking_warnings(work.process.tools, profile, permissions):
            self.here.resolution.warnings.append(self._problem(field, message, fix))
        stale, able = work.process.stale, profile.adapter.CAPABILITIES
        watches_tools = stale.tool_command or stale.repeated_tool_calls
        if watches_tools and able.install and not able.reports_tools:
            message = f"{profile.agent.runtime} does not report tools as they start"
            fix = "only stale.no_event and the timeout can end a tool that hangs"
            self.here.resolution.warnings.append(self._problem(field, message, fix))
        binding = AgentBinding(profile, permissions, is_sandboxed=work.sandbox is not None)
        return self._with_servers(binding, work, on)

    def _with_servers(
        self, binding: AgentBinding, work: ResolvedProcess, on: str
    ) -> AgentBinding | None:
        try:
            binding, left_out = with_servers(binding, work, self.resolver.service)
        except ServerRefused as refusal:
            self.refuse(self.agent_field, f"{on}: {refusal.args[0]}", refusal.args[1])
            return None
        self.here.resolution.warnings += (self._problem(self.agent_field, *w) for w in left_out)
        return binding

    def check_params(
        self, callee: str, inputs: Inputs, given: Collection[str], fix: str = "set {} in with"
    ) -> None:
        params = inputs.params
        declare = "" if params else f"declare it under input.params of {callee}"
        for name in given:
            if name not in params:
                message = f"{callee} has no param {name!r}"
                self.refuse("with", message, suggest(name, params, declare))
        for name, param in params.items():
            if param.default is None and name not in given and not self.here.is_lost("with"):
                self.refuse("uses", f"{callee} requires the param {name!r}", fix.format(name))

    def check_collection(self, work: ResolvedProcess, *, available: bool) -> None:
        wants = any(isinstance(v, FromCollection) for v in work.values.values())
        if wants and not available:
            message = f"{work.label} has a workflow.collection input, so it runs only as a join"
            fix = "make it the join of a fan_out, or put it just after a parallel step"
            self.refuse("values" if work.is_ask else "uses", message, fix)


def output_shape(work: ResolvedProcess | None) -> typecheck.Shape:
    if work is None or any(work.document.why_lost("output", key) for key in ("schema", "format")):
        return None
    if work.schema is None:  # if the process names one, it is missing or broken
        return None if work.process.output.schema is not None else typecheck.TEXT
    return typecheck.of_schema(work.schema) if work.process.output.require_valid else None
