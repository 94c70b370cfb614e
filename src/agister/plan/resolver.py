"""The one resolver. `check`, `show` and `run` all ask it, so they cannot disagree."""

from collections.abc import Mapping
from typing import Any

from agister.plan.child_cycles import WorkflowGraph
from agister.plan.cursor import Cursor
from agister.plan.documents.agent import check_mapping, resolve_agent
from agister.plan.documents.process import check_verification, resolve_process
from agister.plan.documents.test import check_test
from agister.plan.documents.values import check_form
from agister.plan.home_limits import home_limits, service_of_each_layer
from agister.plan.model import Plan
from agister.plan.resolution import Resolution
from agister.plan.resolved import ResolvedAgent
from agister.plan.sandbox.after_writers import confine_checks
from agister.plan.sandbox.check import check_sandbox, service_sandbox
from agister.plan.sandbox.rules import Stated, combined, requested
from agister.plan.servers.definitions import check_server
from agister.plan.steps.workflow import WorkflowPlanner
from agister.record.request import Request
from agister.settings.catalog import Settings
from agister.settings.files import Ref
from agister.settings.formats.sandbox import SandboxSettings
from agister.settings.formats.service import Service

SERVICE = Ref("service", "service")


class Resolver:
    def __init__(
        self,
        settings: Settings,
        agents: Mapping[str, str] | None = None,
        *,
        models: Mapping[str, str] | None = None,
        sandbox: Stated = False,
        guardrails: Mapping[str, Any] | None = None,
    ) -> None:
        """`agents` and `models` are by node, or for all as "*". `sandbox` confines every step."""
        self.settings = settings
        self.agents: Mapping[str, str] = agents or {}
        self.models: Mapping[str, str] = models or {}
        self.guardrails: Mapping[str, Any] = guardrails or {}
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
            here = Cursor(self, self._service, document, (field,))
            here.check_permissions(getattr(self.service, field))
        services = service_of_each_layer(Cursor(self, self._service, document))
        self.sandbox: SandboxSettings | None = combined(service_sandbox(services), sandbox)
        self.home_limits = home_limits(services)
        if any(top.document.value.research for top in services):
            from agister.plan.council_network import check_providers

            check_providers(services)

    @classmethod
    def for_request(cls, settings: Settings, request: Request) -> "Resolver":
        return cls(
            settings,
            request.agents,
            models=request.models,
            sandbox=requested(request),
            guardrails=request.guardrails,
        )

    def with_choices(
        self, settings: Settings, agents: Mapping[str, str], models: Mapping[str, str]
    ) -> "Resolver":
        """Return the resolver of an experiment's variant."""
        return Resolver(settings, agents, models=models)

    def workflow(self, name: str) -> tuple[Plan | None, Resolution]:
        return self.resolve(Ref("workflow", name))

    def agent(self, name: str) -> tuple[ResolvedAgent | None, Resolution]:
        return self.resolve(Ref("agent", name))

    def workflows_binding(self, process: str) -> list[str]:
        if self.settings.extenders(process):
            return []
        ref = Ref("process", process)
        document = self.settings.get(ref)
        is_shipped = document and document.is_shipped
        names = (self.settings.usable_names if is_shipped else self.settings.names)("workflow")
        return [name for name in names if ref in self.workflow(name)[1].documents]

    def resolve(self, ref: Ref) -> tuple[Any, Resolution]:
        if ref == SERVICE:
            return self.service, self._service
        if ref not in self._resolved:
            for needed in self.workflow_graph.innermost_first(ref, self._resolved):
                resolution = Resolution(self.settings, needed)
                resolved = self._resolve(resolution)
                # A broken document was resolved only to find more problems, so drop the result.
                document = resolution.documents.get(needed)
                is_broken = document and document.problems
                self._resolved[needed] = None if is_broken else resolved, resolution
        return self._resolved[ref]

    def _resolve(self, resolution: Resolution) -> Any:
        ref = resolution.ref
        if ref.kind == "process":
            resolution.absorb(self._service)
        document = resolution.load(ref)
        if self.settings.is_base(ref):
            return None  # a base is checked in what extends it
        if document and document.base:
            resolution.load(document.base.ref)
        if document is None or document.value is None:
            return None
        top = Cursor(self, resolution, document)
        match ref.kind:
            case "workflow":
                # Even a workflow of commands must not run bare as the service cannot be read.
                if self.sandbox or self._service.findings:
                    resolution.absorb(self._service)
                return confine_checks(top, WorkflowPlanner(top).plan())
            case "process":
                return resolve_process(top)
            case "agent":
                return resolve_agent(top)
            case "runtime":
                check_mapping(top)
            case "verify":
                check_verification(top, document.value)
            case "mcp":
                check_server(top)
            case "brief":
                check_form(top)
            case "test":
                check_test(top)
            case "council":
                from agister.plan.documents.council import check_council

                check_council(top)
            case "experiment":
                from agister.plan.experiment.check import check_experiment

                return check_experiment(top)
            case "exec":
                from agister.plan.documents.exec import check_exec

                check_exec(top)
            case "guards":
                from agister.plan.documents.guards import check_guards

                check_guards(top)
            case "goals":
                from agister.plan.documents.goals import check_goals

                resolution.absorb(self._service)
                check_goals(top)
                check_sandbox(top.at("setup_sandbox"), document.value.setup_sandbox)
        return document.value
