"""Check goals.yaml as far as it can be without a goal."""

from msgspec import structs

from agister.common.advice import agister_command
from agister.common.text import listing, suggest
from agister.plan.documents.node import NodePlanner
from agister.plan.documents.process import (
    INTERPOLATION,
    check_ceiling,
    check_verification,
    complete_process,
    verify_document,
)
from agister.plan.documents.roles import GATE, ROLES, role_at, role_process, step_at
from agister.plan.model import ResolvedProcess
from agister.plan.resolution import DocumentResolver, Resolution, Severity
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats.goals import Binding, Goals
from agister.settings.parse.nodes import Path

GOALS = Ref("goals", "goals")
# The statuses that a binding can guard. In the others the goal has ended, so nothing would run.
_PLACES = dict.fromkeys(("todo", *ROLES, "review"), ("enter", "exit"))
_STATUSES = ("todo", *ROLES, "review", "done", "failed", "cancelled")


class GoalsChecker:
    def __init__(
        self, resolver: DocumentResolver, resolution: Resolution, document: Document
    ) -> None:
        self._resolver = resolver
        self._resolution = resolution
        self._document = document
        self._goals: Goals = document.value

    def check(self) -> None:
        self._setup()
        self._paths()
        self._verify()
        processes = {role: self._role_process(role) for role in (*ROLES, GATE)}
        for status, bound in self._goals.bindings.items():
            if status not in _STATUSES:
                self._refuse(("bindings", status), "is not a status", suggest(status, _PLACES))
                continue
            for on, bindings in (("enter", bound.enter), ("exit", bound.exit)):
                self._bindings(status, on, bindings, processes[role_at(status, on)])
        implement = self._goals.bindings.get("implement")
        if not (implement and implement.enter):
            fix = f"bind one, or run `{agister_command('init')}` to install a skill for each role"
            path = ("bindings", "implement", "enter")
            kind: Severity = "broken" if self._document.why_lost(*path) else "missing"
            self._resolution.refuse(self._document.problem(path, "binds no skill", fix), kind=kind)

    def _refuse(self, path: Path, message: str, fix: str) -> None:
        self._resolution.refuse_at(self._document, path, message, fix)

    def _setup(self) -> None:
        goals, service = self._goals, self._resolver.service
        if goals.setup is not None and not goals.setup.strip():
            self._refuse(("setup",), "is empty", "give a shell command, or write setup: null")
        if INTERPOLATION.search(goals.setup or ""):
            self._refuse(("setup",), "is never interpolated", "write a plain shell command")
        check_ceiling(
            self._resolution, self._document, ("setup_timeout",), goals.setup_timeout, service
        )

    def _paths(self) -> None:
        named: dict[Path, str] = {("copy", i): path for i, path in enumerate(self._goals.copy)}
        if self._goals.agent_subpath is not None:
            named["agent_subpath",] = self._goals.agent_subpath
        for field, path in named.items():
            parts = path.lower().split("/")
            if not parts[0] or ".." in parts or ".git" in parts or "\0" in path:
                fix = "write a path from the repository's root, without .. or .git"
                self._refuse(field, f"{path!r} is not a path inside the worktree", fix)

    def _verify(self) -> None:
        if not self._goals.verify.startswith("verify:"):
            message = f"{self._goals.verify!r} names no verify document"
            self._refuse(("verify",), message, "write verify:<name>, for verifies/<name>.yaml")
            return
        verify = verify_document(self._resolution, self._document, self._goals.verify)
        if verify and verify.value:
            check_verification(self._resolution, verify, (), verify.value, self._resolver.service)
            self._resolution.check_template(verify.value.env, {}, verify, ("env",))

    def _role_process(self, role: str) -> ResolvedProcess:
        service = self._resolver.service
        process = role_process(self._goals, role, service)
        resolution = Resolution(self._resolution.settings, Ref("role", role))
        part = structs.replace(
            self._document, ref=resolution.ref, value=process, within=("roles", role)
        )
        resolved = complete_process(resolution, part, service, {"prompt": ""}, {})
        self._resolution.include(resolution)
        return resolved

    def _bindings(
        self, status: str, on: str, bindings: list[Binding], process: ResolvedProcess
    ) -> None:
        path = ("bindings", status, on)
        if bindings and on not in _PLACES.get(status, ()):
            fix = f"bind it to the entry or exit of one of {listing(_PLACES)}"
            self._refuse(path, "would never run, as the goal has ended there", fix)
            return
        for index, binding in enumerate(bindings):
            where = (*path, index)
            if skill_of(binding) in map(skill_of, bindings[:index]):
                fix = "list it once, or copy the skill under another name"
                self._refuse((*where, "skill"), f"{binding.skill!r} is already bound here", fix)
            self._resolution.named("skill", binding.skill, self._document, (*where, "skill"))
            planner = NodePlanner(
                self._resolver, self._resolution, self._document, where, step_at(status, on)
            )
            planner.call(process, binding.agent, {})


def skill_of(binding: Binding) -> str:
    return binding.skill.removeprefix("skill:")
