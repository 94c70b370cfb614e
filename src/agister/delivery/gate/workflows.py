"""Resolve the gate's implement, review and advisor workflows, and check that they fit it."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from msgspec import structs, to_builtins

from agister.delivery.commits import MESSAGE_FIELD
from agister.delivery.gate.model import AdvisorAnswer, GateOptions, StopError
from agister.engine.agent.agent_cli import locate
from agister.engine.programs import Programs
from agister.engine.project import project_for, require_document
from agister.plan.expressions.typecheck import Shape
from agister.plan.model import BestOfStep, CallStep, Plan, Step, steps_in
from agister.plan.resolved import DEFAULT_TIMEOUT
from agister.plan.resolver import Resolver
from agister.plan.sandbox.rules import combined
from agister.record.request import Request
from agister.settings.briefs import faults
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats.inputs import FromFile
from agister.settings.formats.process import Verification
from agister.settings.formats.sandbox import SandboxSettings
from agister.settings.parse.nodes import SettingsFile

_REPORT_FIELDS = {
    "files_changed": "Every file that you added, changed or deleted, by its path from the"
    " repository's root; for a rename, both paths. Only these are committed, and a change that"
    " is not listed stops the work.",
    "open": "Each question that the brief and the repository leave unanswered, and that you should"
    " not settle yourself, with the options that you see. Usually empty.",
}
_REPORT = {
    "type": "object",
    "additionalProperties": False,
    "required": ["summary", *_REPORT_FIELDS],
    "properties": {
        "summary": {"type": "string", "description": "Your report for the reviewer."},
        **{
            name: {"type": "array", "items": {"type": "string"}, "description": about}
            for name, about in _REPORT_FIELDS.items()
        },
        "commit_message": MESSAGE_FIELD,
    },
}


class GateWorkflows:
    """Holds a request for each of the three workflows, without its params and its links."""

    def __init__(self, options: GateOptions, home: Path) -> None:
        self._home = home
        self._directory = options.directory
        self._plans: dict[str, Plan] = {}
        self._digests: dict[str, set[tuple[str, str]]] = {}  # by workflow, as at the start
        base = Request(workflow="", cwd=str(options.directory), sandbox=options.sandbox)
        base.full_review = True  # or an implementer could hide code in a file with a generated name
        self.implement = self._with_report(structs.replace(base, workflow=options.implement))
        self.review = structs.replace(base, workflow=options.review)
        self.advisor = structs.replace(base, workflow=options.advisor)
        self._check("--implement", self.implement, ["brief"], _REPORT_FIELDS)
        judged = self._check("--review", self.review, ["base", "goal"], ["items"])
        item = (_fields(judged).get("items") or {}).get("items")
        _require_fields(f"--review: each item of {options.review}", item, ["severity", "ruling"])
        self._check("--advisor", self.advisor, ["question"], AdvisorAnswer.__struct_fields__)

    @property
    def commit_timeout(self) -> float:
        """The time for a commit with its hooks, which is the implementer's own timeout."""
        calls = self._plans["--implement"].calls()
        return max((call.work.timeout for call in calls), default=DEFAULT_TIMEOUT)

    def verification(self) -> Request | None:
        """Return a request for the implementer's verification alone, if that needs no params."""
        checks = [_check_of(step) for step in steps_in(self._plans["--implement"].steps)]
        check = next(filter(None, reversed(checks)), None)
        if check is None or any("${" in value for value in check.env.values()):
            return None
        step = {"node": "verify", "run": check.command, "timeout": check.timeout}
        if sandbox := combined(check.sandbox):  # a check may write its caches
            step["sandbox"] = to_builtins(combined(sandbox, SandboxSettings(write=["."])))
        workflow = {"steps": [step | {"env": {"PYTHONDONTWRITEBYTECODE": "1", **check.env}}]}
        documents = {"workflows/gate.verify.yaml": json.dumps(workflow)}
        request = Request(workflow="gate.verify", cwd=str(self._directory), documents=documents)
        request.sandbox = self.implement.sandbox
        self._digests.setdefault(request.workflow, self._resolve(request)[1])
        return request

    def report_in(self, output: Any) -> Any:
        """Find the implementer's report in its workflow's output."""
        is_selection = output and _gives_selection(self._plans["--implement"])  # null if skipped
        return output["output"] if is_selection else output

    def require_form(self, flag: str, param: str, text: str) -> None:
        """Stop now if the workflow would refuse this brief, and not after paid work."""
        plan = self._plans[flag]
        for source in plan.input.values.values():
            if isinstance(source, FromFile) and source.path == f"${{param.{param}}}":
                problems = [faults(text, plan.forms[n], self._directory) for n in source.form or ()]
                if problems and all(problems):
                    cause = f"{flag}: workflow {plan.name} would refuse the gate's {param}"
                    raise StopError(f"{cause} ({problems[0][0]}); give it a form that fits")

    def changed_settings(self, request: Request) -> list[str]:
        """List the workflow's settings files that have changed since the gate started."""
        differing = self._resolve(request)[1] ^ self._digests[request.workflow]
        return sorted({path for path, _ in differing})

    def _resolve(self, request: Request) -> tuple[Plan, set[tuple[str, str]]]:
        project = project_for(request, self._home)
        if project.settings.problems:
            raise StopError("\n".join(map(str, project.settings.problems)))
        require_document(project.settings, Ref("workflow", request.workflow))
        resolver = Resolver(project.settings, sandbox=request.sandbox)
        plan, resolution = resolver.workflow(request.workflow)
        if resolution.findings or plan is None:
            raise StopError(resolution.refusal())
        for call in plan.calls():
            locate(call.binding.profile, Programs(project.root))
        sources = (source for used in resolution.documents.values() for source in _sources(used))
        digests = {(s.path, s.digest) for s in sources if s.layer != "request"}
        servers = (s for call in plan.calls() for b in call.bindings for s in b.permissions.mcp)
        return plan, digests | {(server.source, server.digest) for server in servers}

    def _with_report(self, request: Request) -> Request:
        """Ask the last call, or each last try, for the JSON report, if it would answer in text."""
        last = self._resolve(request)[0].steps[-1]
        steps = last.steps if isinstance(last, BestOfStep) else [last]
        works = (step.work for step in steps if isinstance(step, CallStep))
        if not (names := [work.name for work in works if not work.is_ask and work.schema is None]):
            return request
        output = {"output": {"format": "json", "schema": "gate_report"}}
        documents = {f"processes/{name}.yaml": json.dumps(output) for name in names}
        documents["schemas/gate_report.json"] = json.dumps(_REPORT)
        return structs.replace(request, documents=documents)

    def _check(
        self, flag: str, request: Request, params: list[str], fields: Collection[str]
    ) -> Shape:
        plan, self._digests[request.workflow] = self._resolve(request)
        self._plans[flag] = plan
        declared, who = plan.input.params, f"{flag}: workflow {plan.name}"
        for name in params:
            if name not in declared:
                raise StopError(f"{who} has no param {name!r}; name one that takes it")
        for name, param in declared.items():
            if param.default is None and name not in params:
                raise StopError(f"{who} needs {name!r}, which the gate lacks; give it a default")
        shape = plan.output_shape
        if flag == "--implement" and _gives_selection(plan):
            shape = _fields(shape).get("output")
        _require_fields(f"{flag}: the output of {plan.name}", shape, fields)
        return shape


def _gives_selection(plan: Plan) -> bool:
    """Whether the output is that of a `best_of`, which holds the winner's own under `output`."""
    return plan.output is None and isinstance(plan.steps[-1], BestOfStep)


def _check_of(step: Step) -> Verification | None:
    if isinstance(step, BestOfStep):
        return step.verification
    return step.work.verification if isinstance(step, CallStep) else None


def _sources(document: Document | None) -> list[SettingsFile]:
    return [*document.sources, *_sources(document.base)] if document else []


def _fields(shape: Shape) -> dict[str, Shape]:
    return dict((shape or {}).get("properties", {}))


def _require_fields(what: str, shape: Shape, names: Collection[str]) -> None:
    """Stop if the shape lacks a field. An unknown shape is checked when the answer comes."""
    if shape is None or shape == {"type": "object"}:
        return
    if missing := [name for name in names if name not in _fields(shape)]:
        raise StopError(f"{what} lacks {', '.join(missing)}; give it a JSON schema with that")
