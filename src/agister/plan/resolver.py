"""The one resolver. `check`, `show` and `run` all ask it, so they cannot disagree."""

from collections.abc import Mapping
from typing import Any

from agister.plan.child_cycles import WorkflowGraph
from agister.plan.documents.agent import check_mapping, resolve_agent
from agister.plan.documents.process import (
    check_permission_names,
    check_verification,
    resolve_process,
)
from agister.plan.documents.test import check_test
from agister.plan.documents.values import check_form
from agister.plan.model import Plan, ResolvedAgent, ResolvedProcess
from agister.plan.resolution import Resolution
from agister.plan.steps.workflow import WorkflowPlanner
from agister.settings.catalog import Settings
from agister.settings.files import Ref
from agister.settings.formats.service import Service

SERVICE = Ref("service", "service")


class Resolver:
    def __init__(self, settings: Settings, agents: Mapping[str, str] | None = None) -> None:
        """`agents` rebinds nodes by name, or all of them as "*"."""
        self.settings = settings
        self.agents: Mapping[str, str] = agents or {}
        self.workflow_graph = WorkflowGraph(settings)
        self._resolved: dict[Ref, tuple[Any, Resolution]] = {}
        self._service = Resolution(settings, SERVICE)
        document = self._service.load(SERVICE)
        assert document  # the built-in layer has it
        # With a broken service, the built-in one still lets every other problem be found.
        usable = Settings(settings.layers[:1]).get(SERVICE) if document.problems else document
        assert usable
        self.service: Service = usable.value
        for field in ("writing", "state_reaching"):
            names = getattr(self.service, field)
            check_permission_names(self._service, document, (field,), names, self.service)

    def workflow(self, name: str) -> tuple[Plan | None, Resolution]:
        return self.resolve(Ref("workflow", name))

    def process(self, name: str) -> tuple[ResolvedProcess | None, Resolution]:
        return self.resolve(Ref("process", name))

    def agent(self, name: str) -> tuple[ResolvedAgent | None, Resolution]:
        return self.resolve(Ref("agent", name))

    def workflows_binding(self, process: str) -> list[str]:
        if process in self.settings.bases:
            return []
        ref, names = Ref("process", process), self.settings.names("workflow")
        return [name for name in names if ref in self.workflow(name)[1].documents]

    def resolve(self, ref: Ref) -> tuple[Any, Resolution]:
        if ref == SERVICE:
            return self.service, self._service
        if ref not in self._resolved:
            for needed in self._inner_first(ref):
                resolution = Resolution(self.settings, needed)
                resolved = self._resolve(resolution)
                # A broken document was resolved only to find more problems, so drop the result.
                document = resolution.documents.get(needed)
                self._resolved[needed] = (
                    None if document and document.problems else resolved,
                    resolution,
                )
        return self._resolved[ref]

    def _inner_first(self, ref: Ref) -> list[Ref]:
        if ref.kind != "workflow":
            return [ref]
        names = self.workflow_graph.innermost_first(
            ref.name, lambda n: (ref.kind, n) in self._resolved
        )
        return [Ref(ref.kind, name) for name in names]

    def _resolve(self, resolution: Resolution) -> Any:
        ref = resolution.ref
        if ref.kind == "workflow":
            return WorkflowPlanner(self, resolution).plan()
        if ref.kind == "agent":
            return resolve_agent(resolution, self.service)
        if ref.kind == "process":
            resolution.absorb(self._service)
            if ref.name not in self.settings.bases:  # a base is checked in what extends it
                return resolve_process(resolution, self.service)
        document = resolution.load(ref)
        if document is None or document.value is None or ref.kind == "process":
            return None
        if ref.kind == "runtime":
            check_mapping(resolution, document, self.service)
        elif ref.kind == "verify":
            check_verification(resolution, document, (), document.value, self.service)
        elif ref.kind == "brief":
            check_form(resolution, document)
        elif ref.kind == "test":
            check_test(resolution, document)
        elif ref.kind == "council":
            from agister.plan.documents.council import check_council

            check_council(self, resolution, document)
        elif ref.kind == "goals":
            from agister.plan.documents.goals import GoalsChecker

            resolution.absorb(self._service)
            GoalsChecker(self, resolution, document).check()
        return document.value
