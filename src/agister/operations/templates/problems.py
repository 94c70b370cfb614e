"""Find what is wrong with a template under today's settings, without starting anything.

What holds a variable is known only at a run, so it is passed over.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from msgspec import structs

from agister.common.errors import AgisterError
from agister.common.text import shorten, suggest
from agister.engine.project import Project, require_document
from agister.operations.council import (
    NAME,
    checked_guardrails,
    checked_outputs,
    checked_report,
    council_request,
    provider_agent,
    seated_names,
)
from agister.operations.request import make_request
from agister.operations.scope import Scope
from agister.operations.start_body import RunBody, check_body
from agister.operations.templates.model import Template, TemplateProblem, set_up_of
from agister.operations.templates.variables import variable_slips, variable_uses
from agister.operations.workflows import checked_resolver
from agister.plan.model import Plan
from agister.plan.resolution import Resolution
from agister.plan.resolver import Resolver
from agister.record.redact import redacted
from agister.settings.files import Ref

_MAX_PROBLEMS = 20


def with_problems(scope: Scope, templates: Sequence[Template]) -> list[Template]:
    """Return the templates as a caller may see them: redacted, and with their problems."""
    project_in = cache(scope.project)
    checked = []
    for template in templates:
        problems = []
        if template.status == "ok":
            problems = _Check(scope, RunBody(**set_up_of(template))).problems(project_in)
            # A slip quotes part of a text, and half a secret would not be recognised.
            problems += variable_slips(set_up_of(redacted(template)))
        checked.append(redacted(structs.replace(template, problems=problems[:_MAX_PROBLEMS])))
    return checked


def _known(value: Any) -> Any:
    return None if variable_uses(value) else value


class _Check:
    def __init__(self, scope: Scope, body: RunBody) -> None:
        self._scope, self._body = scope, body
        self._found: list[TemplateProblem] = []

    def problems(self, project_in: Callable[[str | None], Project]) -> list[TemplateProblem]:
        body = self._body
        self._options()
        directory = body.dir
        if body.reuse is not None and _known(body.reuse):
            with self._about("reuse"):
                request = self._scope.run(body.reuse).record.request
                directory = directory or request.dir or request.cwd
        if not variable_uses(directory or body.reuse):
            with self._about("dir", "correct the directory"):
                self._settings(project_in(directory))
        return self._found

    @contextmanager
    def _about(self, field: str | None, *fixes: str) -> Iterator[None]:
        """Note the block's error as a problem of this field, or else of the one that it names."""
        try:
            yield
        except AgisterError as error:
            field = field or error.field or "workflow"
            worded = [*fixes, *filter(None, (fix.worded({}) for fix in error.fixes))]
            self._add(field, error.cause, ", or ".join(worded) or f"change {field}")

    def _add(self, field: str, message: str, fix: str) -> None:
        if all(problem.message != message for problem in self._found):
            self._found.append(TemplateProblem(field=field, message=message, fix=fix))

    def _options(self) -> None:
        body = self._body
        with self._about(None):
            check_body(structs.replace(body, timeout=_known(body.timeout)))
        if body.workflow:
            with self._about(None):
                options = {"text": body.text, "reuse": body.reuse, "rewind": body.rewind}
                make_request(body.workflow, body.params, **options)
        for output in filter(_known, body.outputs):
            with self._about("outputs"):
                checked_outputs([output])
        with self._about("depth"):
            checked_report(body.report, _known(body.depth))
        for name, value in body.guardrails.items():
            with self._about(f"guardrails.{name}"):
                checked_guardrails({name: _known(value)})

    def _settings(self, project: Project) -> None:
        body, settings = self._body, checked_resolver(project.settings).settings
        agents = {}
        for node, name in body.agents.items():
            if _known(name):
                with self._about(f"agents.{node}"):
                    require_document(settings, Ref("agent", name))
                    agents[node] = name
        if body.topic is not None:
            self._council(project, agents)
        elif body.workflow and _known(body.workflow):
            with self._about("workflow"):
                require_document(settings, Ref("workflow", body.workflow))
                resolver = Resolver(settings, agents, sandbox=body.sandbox)
                plan, resolution = resolver.workflow(body.workflow)
                if agents == body.agents:  # another agent may be just what mends it
                    self._findings("workflow", resolution)
                if plan:
                    self._params(plan)
                    self._nodes(f"workflow {plan.name} has no node", plan.agent_nodes())

    def _findings(self, field: str, resolution: Resolution) -> None:
        for finding in resolution.findings:
            fix = finding.problem.fix or "mend that file"
            self._add(field, str(structs.replace(finding.problem, fix="")), fix)

    def _params(self, plan: Plan) -> None:
        declared, body = plan.input.params, self._body
        for field, names in (("params", body.params), ("text", body.text)):
            for name in (name for name in names if name not in declared):
                fix = suggest(shorten(name, 60), declared) if declared else "it takes none"
                message = f"workflow {plan.name} has no param {shorten(name, 60)!r}"
                self._add(f"{field}.{name}", message, fix)
        for name, param in declared.items():
            if param.default is None and not body.reuse and name not in body.params | body.text:
                fix = f"give it a value, or {{{{{name}}}}} to be asked at each run"
                self._add(f"params.{name}", f"workflow {plan.name} needs {name}", fix)

    def _nodes(self, lack: str, nodes: Iterable[str]) -> None:
        known = list(nodes)
        for node in sorted(self._body.agents.keys() - {"*", *known}):
            name = shorten(node, 60)
            self._add(
                f"agents.{node}", f"{lack} {name!r} to give an agent to", suggest(name, known)
            )

    def _council(self, project: Project, agents: dict[str, str]) -> None:
        body = self._body
        if body.council_id is not None and _known(body.council_id):
            with self._about("council_id"):
                require_document(project.settings, ref := Ref("council", body.council_id))
                if agents == body.agents:
                    resolver = Resolver(project.settings, agents)
                    self._findings("council_id", resolver.resolve(ref)[1])
        with self._about(None):
            request = council_request(
                self._scope.store.home,
                project.directory,
                body.topic or "",
                mode=_known(body.mode),
                council=_known(body.council_id),
                size=body.size,
                agent=agents.get("*") or provider_agent(project.settings, _known(body.provider)),
            )
            if not variable_uses([body.mode, body.council_id]):
                self._nodes(
                    "the council has no member",
                    [NAME, *seated_names(request, project.settings, body.council_id)],
                )
