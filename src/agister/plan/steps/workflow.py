"""Turn a workflow into steps. `call` and `fan_out` with `join` are shorthand for them."""

from typing import Any

from msgspec import structs

from agister.common.text import suggest
from agister.plan.cursor import Cursor
from agister.plan.documents.node import NODE, NODE_FIX, NodePlanner, output_shape
from agister.plan.documents.route import routing_for
from agister.plan.documents.values import check_values, scope_of
from agister.plan.expressions import typecheck
from agister.plan.model import MAX_NESTING, CallStep, ParallelStep, Plan, Step
from agister.plan.resolved import ResolvedProcess
from agister.plan.steps.output_shapes import outcome_shapes
from agister.plan.steps.planner import plan_sequence
from agister.plan.steps.sessions import Sessions
from agister.plan.steps.stale_diffs import warn_of_stale_diffs
from agister.plan.steps.step_cursor import PlannedStep, StepCursor
from agister.settings.formats import workflow as formats
from agister.settings.formats.inputs import FromCollection
from agister.settings.formats.workflow import Call, Workflow
from agister.settings.parse.nodes import Path


class WorkflowPlanner:
    def __init__(self, top: Cursor) -> None:
        self.top = top
        self.workflow: Workflow = top.document.value
        self.inputs = self.workflow.input
        self._params_known = True  # a call takes its process's params, and that may be broken
        self._outputs: dict[str, typecheck.Shape] = {}

    def plan(self) -> Plan | None:
        """Plan the workflow. If there are findings, the result can be shown but not run."""
        top, workflow = self.top, self.workflow
        if not self._has_one_form():
            return None
        if workflow.steps is not None:
            steps = self._steps(workflow.steps)
        else:
            steps = self._single(workflow.call) if workflow.call else self._fan_out()
        forms = check_values(top, self.inputs)
        routing = routing_for(top.at("input", "values"), self.inputs.values)
        for name, value in self.inputs.values.items():
            if isinstance(value, FromCollection):
                message = "a workflow has no collection when it starts"
                fix = "give this value to the join's process"
                top.at("input", "values", name).refuse(message, fix)
        if workflow.input.instruction:
            message = "is ignored: no agent reads a workflow's"
            top.at("input", "instruction").warn(message, "move it to the process")
        top.at("timeout").check_timeout(workflow.timeout)
        self._at("output").check_template(workflow.output)
        self._check_if_empty()
        if steps is None:
            return None
        plan = Plan(
            name=top.document.ref.name,
            description=workflow.description,
            input=self.inputs,
            forms=forms,
            routing=routing,
            steps=steps,
            output=workflow.output,
            output_shape=self._output_shape(steps[-1]),
            timeout=workflow.timeout,
            max_cost_usd=workflow.max_cost_usd,
            if_empty=workflow.if_empty,
        )
        warn_of_stale_diffs(top, plan)
        return plan

    def _check_if_empty(self) -> None:
        top, rule, values = self.top, self.workflow.if_empty, self.inputs.values
        if rule is None:
            return
        if rule.value not in values and not top.is_lost("input", "values"):
            fix = suggest(rule.value, values, "declare it under input.values")
            top.at("if_empty", "value").refuse(f"there is no value {rule.value!r}", fix)
        no_steps = typecheck.record({}, "earlier step")
        self._at("if_empty", "output").seeing(steps=no_steps).check_template(rule.output)

    def _output_shape(self, last: Step) -> typecheck.Shape:
        if self.workflow.output is not None:
            return typecheck.template_shape(self.workflow.output, self._at().scope)
        return None if last.condition else self._outputs[last.node]

    def _has_one_form(self) -> bool:
        top, workflow = self.top, self.workflow
        fans_out = workflow.fan_out is not None or workflow.join
        fix = "keep one; in a partial, set the other to null"
        if workflow.steps is not None and (workflow.call or fans_out):
            top.at("steps").refuse("cannot stand beside call, fan_out or join", fix)
        elif workflow.call and fans_out:
            top.at("call").refuse("cannot stand beside fan_out or join", fix)
        elif workflow.steps is not None or workflow.call or (workflow.fan_out and workflow.join):
            return True
        elif any(map(top.is_lost, ("steps", "call", "fan_out", "join"))):
            return False
        elif workflow.fan_out:
            fix = "add join: {uses: process:<name>, agent: <name>}"
            top.at("fan_out").refuse("needs a join", fix)
        elif workflow.join:
            top.at("join").refuse("needs a fan_out with at least one node", "add the nodes")
        else:
            fix = "give it call, fan_out with join, or steps"
            top.refuse("the workflow has nothing to run", fix)
        return False

    def _at(self, *path: str | int) -> Cursor:
        """Point at a field, with the inputs and the steps planned so far in scope."""
        scope = scope_of(self.top, self.inputs) | ({} if self._params_known else {"param": None})
        earlier = typecheck.record(outcome_shapes(self._outputs), "earlier step")
        return self.top.at(*path).seeing(**scope, steps=earlier)

    def _steps(self, written: list[formats.Step]) -> list[Step] | None:
        here = StepCursor(**structs.asdict(self._at("steps")), sessions=Sessions())
        planned = plan_sequence(here, written)
        self._outputs = planned.outputs
        for index, step in planned.valid.items():
            if step.height > MAX_NESTING:
                message = f"is nested past the limit of {MAX_NESTING}, counting child workflows"
                here.at(index).refuse(message, "flatten it")
                return None
        return planned.steps if planned.is_complete else None

    def _planner(self, call: Call, path: Path, position: int) -> NodePlanner:
        here = self._at(*path)
        if call.node is not None and not NODE.fullmatch(call.node):
            here.at("node").refuse(f"{call.node!r} cannot name a node", NODE_FIX)
        return NodePlanner(here, call.node or str(position))

    def _single(self, call: Call) -> list[Step] | None:
        planner = self._planner(call, ("call",), 1)
        work = planner.process(call.uses)
        passed: dict[str, Any] = {}
        self._params_known = work is not None
        if work:  # a call takes its process's params
            supplied = call.given.keys() | self.inputs.values.keys()
            taken = {k: v for k, v in work.process.input.params.items() if k not in supplied}
            self.inputs = structs.replace(self.inputs, params=taken | self.inputs.params)
            passed = {name: f"${{param[{name!r}]}}" for name in taken}
        step = self._call(planner, call, work, passed, is_join=False)
        self._outputs[planner.node] = output_shape(work)
        return [step] if step else None

    def _fan_out(self) -> list[Step] | None:
        nodes, join = self.workflow.fan_out or [], self.workflow.join
        assert join
        steps: list[Step | None] = []
        outputs: dict[str, typecheck.Shape] = {}
        for index, call in enumerate([*nodes, join]):
            is_join = call is join
            if is_join:
                self._outputs |= outputs
            planner = self._planner(call, ("join",) if is_join else ("fan_out", index), index + 1)
            if planner.node.lower() in map(str.lower, outputs):
                planner.refuse("node", "another node has this name", "give each node its own")
            if is_join and call.uses.startswith("council:"):
                council, outputs[planner.node] = self._council(planner, call, list(outputs))
                steps.append(council)
                continue
            work = planner.process(call.uses)
            step = self._call(planner, call, work, {}, is_join=is_join)
            steps.append(step)
            outputs[planner.node] = output_shape(work)
            if step and step.writes and not is_join and len(nodes) > 1:
                message = f"{step.work.label} is a writer, which cannot run beside other nodes"
                fix = "fan out only readers, and write in the join"
                planner.refuse("uses", message, f"{fix}; or use a parallel step with isolate: true")
        self._outputs |= outputs
        if None in steps:
            return None
        *together, last = filter(None, steps)
        return [ParallelStep(node="", steps=list(together), require=join.require), last]

    def _council(self, planner: NodePlanner, join: Call, nodes: list[str]) -> PlannedStep:
        from agister.plan.steps.council import OUTPUT, council_step

        for field in ("agent", "model", "effort"):
            if getattr(join, field):
                planner.refuse(field, "a council's members have their own agents", "remove it")
        outcomes = "\n\n".join(
            f"## {node} (${{steps[{node!r}].status}})\n\n${{steps[{node!r}].output}}"
            for node in nodes
        )
        return PlannedStep(council_step(planner, join.uses, join.given, outcomes), OUTPUT)

    def _call(
        self,
        planner: NodePlanner,
        call: Call,
        work: ResolvedProcess | None,
        passed: dict[str, Any],
        *,
        is_join: bool,
    ) -> CallStep | None:
        given = call.given
        self._at(*planner.here.path, "with").check_template(given)
        if work and not self.top.is_lost("input", "values"):
            shared = [name for name in self.inputs.values if name in work.process.input.params]
            given = passed | {name: f"${{value[{name!r}]}}" for name in shared} | given
            fix = "give the workflow a value named {}, or set it in with"
            planner.check_params(work.label, work.process.input, given, fix)
            planner.check_collection(work, available=is_join)
        if not call.agent:
            planner.refuse("agent", "names no agent", "add agent: <name>")
            return None
        return planner.call(work, call.agent, given, call, path=planner.here.path)
