"""Resolve every document as a run would, and list all that is wrong."""

from collections.abc import Iterator

from msgspec import Struct, structs

from agister.plan.resolver import SERVICE, Resolver
from agister.record.model import Layer
from agister.settings.catalog import Settings
from agister.settings.files import FOLDERS, Ref
from agister.settings.problems import Problem, count_unknown


class Diagnostic(Struct, frozen=True, omit_defaults=True):
    """A problem or a warning, and the documents that it refuses."""

    file: str
    line: int | None
    field: str | None
    message: str
    fix: str | None
    refuses: list[str]
    unknown: bool
    node: str | None = None  # the workflow's node that `message` starts by naming
    cause: str | None = None  # with a `node`, the rest of `message`

    def __str__(self) -> str:
        return str(
            Problem(self.file, self.line or 0, self.field or "", self.message, self.fix or "")
        )


class Withheld(Struct, frozen=True):
    """The permissions that a node's process allows and its agent's runtime does not grant."""

    workflow: str
    node: str
    agent: str
    permissions: list[str]


class Report(Struct, frozen=True):
    """What `agister check` found."""

    ok: bool
    problems: list[Diagnostic]
    warnings: list[Diagnostic]
    unknown: int
    layers: list[Layer]
    documents: int
    withheld: list[Withheld] = []


def diagnostic(problem: Problem, refuses: list[str]) -> Diagnostic:
    line, field, fix = problem.line or None, problem.field or None, problem.fix or None
    return Diagnostic(
        problem.file, line, field, problem.full_message, fix, refuses, problem.unknown
    )


def _ordered(problems: dict[Problem, dict[str, None]]) -> list[Diagnostic]:
    """List problems by file and line, each with the documents that it refuses."""
    diagnostics = []
    for problem in sorted(problems, key=lambda p: (p.file, p.line)):
        entry = diagnostic(problem, [*problems[problem]])
        if problem.node:
            entry = structs.replace(entry, node=problem.node, cause=problem.message)
        diagnostics.append(entry)
    return diagnostics


def layers_of(settings: Settings) -> list[Layer]:
    return [Layer(layer.name, str(layer.folder)) for layer in settings.layers]


def all_refs(settings: Settings) -> list[Ref]:
    kinds = ("goals", "exec", "guards", *FOLDERS)
    return [SERVICE, *(Ref(kind, name) for kind in kinds for name in settings.names(kind))]


def check_settings(resolver: Resolver) -> Report:
    settings = resolver.settings
    problems: dict[Problem, dict[str, None]] = {p: {"every run": None} for p in settings.problems}
    warnings: dict[Problem, dict[str, None]] = {
        w: {} for layer in settings.layers for w in layer.warnings
    }
    refs = all_refs(settings)
    for ref in refs:
        _, resolution = resolver.resolve(ref)
        for problem, _, kind in resolution.findings:
            (problems if kind == "broken" else warnings).setdefault(problem, {})[str(ref)] = None
        for warning in resolution.warnings:
            warnings.setdefault(warning, {})
    for ref, (_, node) in settings.blocks.items():
        if settings.get(ref) is None:
            message = f"blocks {ref}, which no layer defines"
            warnings[node.problem((), message, "check its name")] = {}

    return Report(
        ok=not problems,
        problems=_ordered(problems),
        warnings=_ordered(warnings),
        unknown=count_unknown(problems),
        layers=layers_of(settings),
        documents=len(refs),
        withheld=list(_withheld(resolver)),
    )


def _withheld(resolver: Resolver) -> Iterator[Withheld]:
    for name in resolver.settings.names("workflow"):
        plan, _ = resolver.workflow(name)
        entries = (  # a council's member has a call for each task
            (call.site, call.node, binding.profile.name, *binding.permissions.withheld)
            for call in (plan.calls() if plan else ())
            for binding in call.bindings
        )
        for _, node, agent, *permissions in dict.fromkeys(entries):
            if permissions:
                yield Withheld(name, node, agent, permissions)
