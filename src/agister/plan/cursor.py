"""A position in a document that is being resolved, and the checks that any kind of field needs."""

import re
from collections.abc import Mapping
from typing import Any, Protocol, Self

from msgspec import Struct, structs

from agister.common.durations import show_duration
from agister.common.text import suggest
from agister.plan.child_cycles import WorkflowGraph
from agister.plan.expressions import habits
from agister.plan.expressions.typecheck import Scope, Shape, template_faults, text_warnings
from agister.plan.resolution import Resolution, Severity
from agister.settings.catalog import Document, Settings
from agister.settings.files import Ref
from agister.settings.formats.sandbox import SandboxSettings
from agister.settings.formats.service import Service
from agister.settings.parse.nodes import Path
from agister.settings.problems import ODD_SPACE, ODD_SPACE_FIX, Problem

_SHELL_TEXT = re.compile(r"""\\.|'[^']*'|"(?>\\.|[^"\\])*+"|#[^\n]*|<<.*""", re.DOTALL)


class DocumentResolver(Protocol):
    """What the planner of one document needs of the `Resolver` that called it."""

    settings: Settings
    service: Service
    sandbox: SandboxSettings | None  # that every step has
    agents: Mapping[str, str]
    models: Mapping[str, str]
    guardrails: Mapping[str, Any]  # the request's, for every council
    workflow_graph: WorkflowGraph

    def resolve(self, ref: Ref) -> tuple[Any, Resolution]: ...

    def with_choices(
        self, settings: Settings, agents: Mapping[str, str], models: Mapping[str, str]
    ) -> "DocumentResolver": ...


class Cursor(Struct, frozen=True):
    """Adds problems to `resolution`, at the file and line of the field that it points to."""

    resolver: DocumentResolver
    resolution: Resolution
    document: Document
    path: Path = ()
    scope: Scope = {}  # what an expression here may read

    @property
    def service(self) -> Service:
        return self.resolver.service

    def at(self, *keys: str | int) -> Self:
        return structs.replace(self, path=(*self.path, *keys))

    def top_of(self, document: Document) -> Self:
        return structs.replace(self, document=document, path=())

    def seeing(self, **roots: Shape) -> Self:
        return structs.replace(self, scope={**self.scope, **roots})

    def is_lost(self, *keys: str | int) -> bool:
        """Return whether a field could not be read. It has its problem, so checks skip it."""
        return self.document.why_lost(*self.path, *keys) is not None

    def problem(self, message: str, fix: str, *, unknown: bool = False) -> Problem:
        return self.document.problem(self.path, message, fix, unknown=unknown)

    def refuse(
        self, message: str, fix: str = "", *, kind: Severity = "broken", unknown: bool = False
    ) -> None:
        self.resolution.refuse(self.problem(message, fix, unknown=unknown), kind=kind)

    def warn(self, message: str, fix: str) -> None:
        self.resolution.warnings.append(self.problem(message, fix))

    def check_exists(self, ref: Ref) -> bool:
        settings = self.resolver.settings
        if settings.get(ref):
            return True
        fix = settings.fix_for(ref)
        for layer in settings.layers:
            fix = layer.misnamed.get(ref, fix)
        self.refuse(f"there is no {ref.kind} {ref.name!r}", fix)
        return False

    def load(self, kind: str, name: str) -> Any:
        """Load the document that this field names, and return its value or None."""
        ref = Ref(kind, name.removeprefix(f"{kind}:"))
        document = self.resolution.load(ref) if self.check_exists(ref) else None
        return document and document.value

    def check_template(self, template: Any) -> None:
        for inner, message, fix in template_faults(template, self.scope):
            self.at(*inner).refuse(message, fix)
        for inner, message, fix in text_warnings(template, self.scope):
            self.at(*inner).warn(message, fix)

    def check_shell(self, command: str) -> None:
        """Find pasted text that the shell cannot read. After a quote it may be meant as text."""
        unquoted = re.split(r"['\\#]|<<", command, maxsplit=1)[0]
        if found := re.search(r"\$\{\{\s*([a-z][^{}]*)\}\}", command):
            meant = habits.translated(found[1])
            fix = f'pass it by env, as in env: {{NAME: "${{{meant}}}"}}, and use "$NAME"'
            report = self.refuse if found[0] in unquoted else self.warn
            report(f"is never interpolated, so the shell gets {found[0]}", fix)
        if re.search(ODD_SPACE, _SHELL_TEXT.sub("", command)):
            self.warn("has a space at which the shell does not split words", ODD_SPACE_FIX)

    def check_timeout(self, timeout: float | None) -> None:
        ceiling = self.service.max_timeout
        if timeout and timeout > ceiling:
            message = f"is over the service's max_timeout of {show_duration(ceiling)}"
            self.refuse(message, "shorten it, or raise that in service.toml")

    def check_env(self, env: dict[str, str]) -> None:
        for name in env:
            if not name or "=" in name or "\0" in name:
                self.at(name).refuse("cannot name a variable", "write NAME: value")

    def check_permissions(self, names: list[str]) -> None:
        for index, name in enumerate(names):
            if name not in self.service.permissions:
                fix = suggest(name, self.service.permissions)
                self.at(index).refuse(f"{name!r} is not a permission", fix)
