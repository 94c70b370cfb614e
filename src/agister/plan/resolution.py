"""What resolving a document met on the way: the documents it uses, and what refuses it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from msgspec import structs

from agister.plan.child_cycles import Nesting
from agister.plan.expressions.typecheck import Scope, template_faults
from agister.settings.catalog import Document, Settings
from agister.settings.files import Ref
from agister.settings.formats.service import Service
from agister.settings.parse.nodes import Path
from agister.settings.problems import Problem, count_unknown


class Finding(NamedTuple):
    problem: Problem
    route: tuple[str, ...]  # how the document being resolved reaches it
    kind: str = "broken"  # or "blocked" or "missing", which refuse a run but do not fail `check`


class Resolution:
    def __init__(self, settings: Settings, ref: Ref) -> None:
        self.settings = settings
        self.ref = ref
        self.findings: list[Finding] = []
        self.warnings: list[Problem] = []
        self.documents: dict[Ref, Document] = {}
        self.uses: dict[Ref, list[Ref]] = {ref: []}

    def refuse(self, problem: Problem, *via: str, kind: str = "broken") -> None:
        self.findings.append(Finding(problem, (str(self.ref), *via), kind))

    def absorb(self, other: "Resolution", *via: str) -> None:
        """Use another document, with all that it uses."""
        if other.ref not in self.uses[self.ref]:
            self._merge(other, via, 0)
            self.uses = other.uses | self.uses
            self._link(other.ref)

    def include(self, part: "Resolution", *via: str) -> None:
        """Take in what was met in one part of this same document."""
        self._merge(part, via, 1)
        for ref in part.documents:
            self._link(ref)

    def as_fallback_of(self, agent: str) -> "Resolution":
        """No node names a fallback, so a block on one must say who does."""

        def reworded(finding: Finding) -> Finding:
            said = f"{finding.problem.message}, and {self.ref} is the fallback of agent:{agent}"
            fix = f"set fallback: null in a partial agents/{agent}.yaml, or name another"
            return finding._replace(problem=structs.replace(finding.problem, message=said, fix=fix))

        from copy import copy

        other = copy(self)
        other.findings = [reworded(f) if f.kind == "blocked" else f for f in self.findings]
        return other

    def _merge(self, other: "Resolution", via: tuple[str, ...], skip: int) -> None:
        known = {finding.problem for finding in self.findings} if other.findings else set()
        for problem, route, kind in other.findings:
            if problem not in known:
                self.refuse(problem, *via, *route[skip:], kind=kind)
        if other.warnings:
            self.warnings = [*dict.fromkeys((*self.warnings, *other.warnings))]
        self.documents |= other.documents

    def _link(self, ref: Ref) -> None:
        if ref != self.ref and ref not in self.uses[self.ref]:
            self.uses[self.ref].append(ref)

    def take(self, ref: Ref) -> Document | None:
        """Use a document, and with it its problems and any block on it."""
        document = self.settings.get(ref)
        if document is None or ref in self.documents:
            return document
        self.documents[ref] = document
        self._link(ref)
        via = () if ref == self.ref else (str(ref),)
        known = {finding.problem for finding in self.findings}
        for problem in document.problems:
            if problem not in known:
                base = document.base
                inherited = (str(base.ref),) if base and problem in base.problems else ()
                self.refuse(problem, *via, *inherited)
        self.warnings += document.warnings
        if block := self.settings.blocks.get(ref):
            reason, node = block
            rebind = ref.kind in ("agent", "runtime")
            fix = "bind the node to another agent" if rebind else f"use another {ref.kind}"
            self.refuse(node.problem((), f"{ref} is blocked ({reason})", fix), *via, kind="blocked")
        return document

    def exists(self, ref: Ref, owner: Document, path: Path) -> bool:
        if self.settings.get(ref):
            return True
        fix = self.settings.fix_for(ref)
        for layer in self.settings.layers:
            fix = layer.misnamed.get(ref, fix)
        self.refuse(owner.problem(path, f"there is no {ref.kind} {ref.name!r}", fix))
        return False

    def named(self, kind: str, name: str, owner: Document, path: Path) -> Any:
        """The value of the document that a field of `owner` names, or None."""
        ref = Ref(kind, name.removeprefix(f"{kind}:"))
        document = self.take(ref) if self.exists(ref, owner, path) else None
        return document and document.value

    def check_template(self, template: Any, scope: Scope, owner: Document, path: Path) -> None:
        for inner, message, fix in template_faults(template, scope):
            self.refuse(owner.problem((*path, *inner), message, fix))

    def refusal(self) -> str:
        """Each problem and how it is reached, for a caller who is being refused."""
        routes: dict[Problem, tuple[str, ...]] = {}
        for problem, route, _ in self.findings:
            routes.setdefault(problem, route)
        lines = [f"{problem} (reached by {' > '.join(route)})" for problem, route in routes.items()]
        if len(lines) > 1:
            lines = [
                f"{len(lines)} settings problems refuse {self.ref}:",
                *(f"  {n}" for n in lines),
            ]
        return "\n".join(lines)

    @property
    def unknown(self) -> int:
        return count_unknown(finding.problem for finding in self.findings)


class DocumentResolver(Protocol):
    """What the planner of one document needs of the `Resolver` that called it."""

    settings: Settings
    service: Service
    agents: Mapping[str, str]
    nesting: Nesting

    def resolve(self, ref: Ref) -> tuple[Any, Resolution]: ...
