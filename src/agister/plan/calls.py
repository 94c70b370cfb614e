"""Bind a process to an agent at one node of a workflow."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from agister.common.text import listing, suggest
from agister.plan import shapes
from agister.plan.model import MOST_NESTING, Binding, CallStep, Plan, Work
from agister.plan.permissions import Unsatisfiable, plan_permissions
from agister.plan.processes import work_of
from agister.plan.trace import Trace
from agister.settings import documents as d
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.nodes import Path

if TYPE_CHECKING:
    from agister.plan.resolver import Resolver


class Site:
    """One node, with the place in its workflow's file."""

    def __init__(
        self, resolver: "Resolver", trace: Trace, workflow: Document, path: Path, node: str
    ) -> None:
        self.resolver = resolver
        self.trace = trace
        self.workflow = workflow
        self.path = path
        self.node = node
        self.documents: dict[Ref, Document] = {}

    def refuse(self, field: str, message: str, fix: str) -> None:
        path = (*self.path, field) if field else self.path
        self.trace.refuse(self.workflow.problem(path, f"node {self.node}: {message}", fix))

    def use(self, ref: Ref, field: str) -> Any:
        if not self.trace.exists(ref, self.workflow, (*self.path, field)):
            return None
        resolved, trace = self.resolver.resolve(ref)
        self.trace.absorb(trace, f"node {self.node}")
        self.documents |= trace.documents
        return resolved

    def work(self, uses: str) -> Work | None:
        kind, _, name = uses.partition(":")
        if kind != "process" or not name:
            self.refuse(
                "uses",
                f"{uses!r} names no process",
                f"write process:{name or kind}, or in steps workflow:{name or kind}",
            )
        elif extenders := self.resolver.settings.bases.get(name):
            fix = f"bind a process that extends it ({listing(extenders)})"
            self.refuse("uses", f"{uses} is a base, which is not work", fix)
        else:
            work: Work | None = self.use(Ref("process", name), "uses")
            return work
        return None

    def asked(self, step: d.Step, scope: shapes.Scope) -> Work:
        """The process that an ask step is."""
        process = d.Process(
            prompt="",
            session="resumable",
            input=d.Inputs(params={"ask": d.Param()}, values={"prompt": d.FromParam(name="ask")}),
            workspace=d.Workspace(access=step.access),
            tools=step.tools,
            timeout=step.timeout,
            output=step.output,
            verify=step.verify,
        )
        trace = Trace(self.trace.settings, Ref("ask", self.node))
        node = self.workflow.node and self.workflow.node.nearest(self.path)
        document = Document(trace.ref, process, node, self.workflow.sources)
        work = work_of(trace, document, self.resolver.service, {}, scope)
        self.trace.include(trace, f"node {self.node}")
        self.trace.absorb(self.resolver.resolve(Ref("service", "service"))[1])
        self.documents |= trace.documents
        return work

    def child(self, name: str) -> Plan | None:
        under_way = self.resolver.under_way
        if name in under_way:
            cycle = " > ".join((*under_way[under_way.index(name) :], name))
            self.refuse(
                "uses", f"this makes a cycle of workflows ({cycle})", "loop with repeat instead"
            )
        elif len(under_way) >= MOST_NESTING:
            self.refuse(
                "uses", f"is nested past the limit of {MOST_NESTING}", "flatten the workflows"
            )
        else:
            plan: Plan | None = self.use(Ref("workflow", name), "uses")
            return plan
        return None

    def call(
        self, work: Work | None, agent: str, given: dict[str, Any], **common: Any
    ) -> CallStep | None:
        chosen = self.resolver.agents
        binding = self._bind(work, chosen.get(self.node, chosen.get("*", agent)))
        if work is None or binding is None:
            return None
        second = binding.profile.agent.fallback
        usable = (
            second
            and second != binding.profile.name
            and self.trace.settings.get(Ref("agent", second))
        )
        return CallStep(
            **{"node": self.node, **common},
            work=work,
            binding=binding,
            fallback=self._bind(work, second) if second and usable else None,
            given=given,
            documents=list(self.documents.values()),
        )

    def _bind(self, work: Work | None, agent: str) -> Binding | None:
        profile = self.use(Ref("agent", agent.removeprefix("agent:")), "agent")
        if work is None or profile is None:
            return None
        on = f"{work.label} on agent:{profile.name}"
        try:
            permissions = plan_permissions(work, profile, self.resolver.service)
        except Unsatisfiable as error:
            self.refuse(
                "agent", f"{on}: {error}", "bind another agent, or change what the process asks for"
            )
            return None
        for warning in permissions.warnings:
            said = f"node {self.node}: {warning}"
            fix = f"to accept this, add them to tools.allow of {work.label}"
            self.trace.warnings.append(self.workflow.problem((*self.path, "agent"), said, fix))
        return Binding(profile, permissions)

    def check_params(self, taker: str, inputs: d.Inputs, given: Collection[str], fix: str) -> None:
        params = inputs.params
        for name in given:
            if name not in params:
                self.refuse("with", f"{taker} has no param {name!r}", suggest(name, params))
        for name, param in params.items():
            if param.default is None and name not in given:
                self.refuse("uses", f"{taker} requires the param {name!r}", fix.format(name))

    def check_collection(self, work: Work, *, available: bool) -> None:
        wants = any(isinstance(v, d.FromCollection) for v in work.process.input.values.values())
        if wants and not available:
            said = f"process:{work.name} has a workflow.collection input, so it runs only as a join"
            self.refuse(
                "uses", said, "make it the join of a fan_out, or put it just after a parallel step"
            )


def output_shape(work: Work) -> shapes.Shape:
    if work.schema is None:
        return shapes.TEXT
    return shapes.of_schema(work.schema) if work.process.output.require_valid else None
