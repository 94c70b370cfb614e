"""The documents that one document uses, and the problems that refuse it."""

from copy import copy
from typing import Literal, NamedTuple

from msgspec import structs

from agister.settings.catalog import Document, Settings
from agister.settings.files import Ref
from agister.settings.problems import Problem, count_unknown

# Each refuses a run. Only "broken" also fails `check`.
Severity = Literal["broken", "blocked", "missing"]


class ReachedProblem(NamedTuple):
    problem: Problem
    route: tuple[str, ...]  # how the document being resolved reaches it
    kind: Severity


class Resolution:
    def __init__(self, settings: Settings, ref: Ref) -> None:
        self.settings = settings
        self.ref = ref
        self.findings: list[ReachedProblem] = []
        self.warnings: list[Problem] = []
        self.documents: dict[Ref, Document] = {}
        self.uses: dict[Ref, list[Ref]] = {ref: []}

    def refuse(self, problem: Problem, *via: str, kind: Severity = "broken") -> None:
        self.findings.append(ReachedProblem(problem, (str(self.ref), *via), kind))

    def absorb(self, other: "Resolution", *via: str) -> None:
        """Record that this document uses another, and add the other's documents and problems."""
        if other.ref not in self.uses[self.ref]:
            self._merge(other, via, 0)
            self.uses = other.uses | self.uses
            self._link(other.ref)

    def include(self, part: "Resolution", *via: str) -> None:
        """Add the documents and problems of one part of this same document."""
        self._merge(part, via, 1)
        for ref in part.documents:
            self._link(ref)

    def as_fallback_of(self, agent: str) -> "Resolution":
        """Copy this, with each block reworded to name the agent that falls back on it."""

        def reworded(finding: ReachedProblem) -> ReachedProblem:
            message = f"{finding.problem.message}, and {self.ref} is the fallback of agent:{agent}"
            fix = f"set fallback: null in a partial agents/{agent}.yaml, or name another"
            return finding._replace(
                problem=structs.replace(finding.problem, message=message, fix=fix)
            )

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

    def load(self, ref: Ref) -> Document | None:
        """Get a document, and record its use, its problems and any block on it."""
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

    def refusal(self) -> str:
        """Word the refusal of a run: each problem, and how it is reached."""
        routes: dict[Problem, tuple[str, ...]] = {}
        for problem, route, _ in self.findings:
            routes.setdefault(problem, route)
        lines = [f"{problem} (reached by {' > '.join(route)})" for problem, route in routes.items()]
        if len(lines) > 1:
            lines.insert(0, f"{len(lines)} settings problems refuse {self.ref}:")
        return "\n  ".join(lines)

    @property
    def unknown(self) -> int:
        return count_unknown(finding.problem for finding in self.findings)
