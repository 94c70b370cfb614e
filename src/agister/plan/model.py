"""The Plan: everything that a run may do, resolved before it spends anything."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from agister.plan.shapes import Shape
from agister.record.types import Permissions
from agister.runtimes.base import Adapter
from agister.settings.catalog import Document
from agister.settings.documents import Agent, Brief, Inputs, Process, Runtime, Verification


class Work(Struct, frozen=True, kw_only=True):
    """A process with everything that it names."""

    name: str
    process: Process
    document: Document
    texts: dict[str, str]  # by input name: the prompt, then the guidance
    skills: dict[str, str]
    forms: dict[str, Brief]
    schema: Any  # None for text output
    verification: Verification | None
    timeout: float

    @property
    def pins(self) -> bool:
        return bool(self.process.workspace.revision or self.verification)

    @property
    def needs_clean(self) -> bool:
        return bool(self.process.workspace.clean or self.verification)


class Profile(Struct, frozen=True, kw_only=True):
    """An agent with everything that it names."""

    name: str
    agent: Agent
    mapping: Runtime
    adapter: Adapter
    command: tuple[str, ...]
    skills: dict[str, str]


class Binding(Struct, frozen=True):
    profile: Profile
    permissions: Permissions


class CallStep(Struct, frozen=True, kw_only=True):
    node: str
    work: Work
    binding: Binding
    fallback: Binding | None
    given: dict[str, Any]  # its params, as templates
    documents: list[Document]

    @property
    def bindings(self) -> list[Binding]:
        return [self.binding, self.fallback] if self.fallback else [self.binding]

    @property
    def writes(self) -> bool:
        return any(binding.permissions.role == "writer" for binding in self.bindings)


class ParallelStep(Struct, frozen=True, kw_only=True):
    node: str
    steps: "list[Step]"
    require: str


Step = CallStep | ParallelStep


class Plan(Struct, frozen=True, kw_only=True):
    name: str
    description: str | None
    input: Inputs
    forms: dict[str, Brief]
    steps: list[Step]
    output: Any  # a template, or None for the last step's output
    output_shape: Shape
    timeout: float | None
    max_cost_usd: float | None

    def calls(self) -> Iterator[CallStep]:
        return calls_in(self.steps)

    @property
    def writes(self) -> bool:
        return any(call.writes for call in self.calls())


def calls_in(steps: list[Step]) -> Iterator[CallStep]:
    for step in steps:
        if isinstance(step, CallStep):
            yield step
        else:
            yield from calls_in(step.steps)
