"""Resolve an agent, and check a runtime's mapping."""

import os

from agister.common.errors import AgisterError
from agister.common.text import listing, suggest
from agister.plan.documents.process import check_env, check_permission_names, resolve_skills
from agister.plan.model import ResolvedAgent
from agister.plan.resolution import Resolution
from agister.runtimes import adapter_named
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats.agent import Agent
from agister.settings.formats.runtime import Runtime
from agister.settings.formats.service import Service


def resolve_agent(resolution: Resolution, service: Service) -> ResolvedAgent | None:
    document = resolution.load(resolution.ref)
    if document is None or document.value is None:
        return None
    agent: Agent = document.value

    def refuse(field: str, message: str, fix: str, *, unknown: bool = False) -> None:
        resolution.refuse(document.problem((field,), message, fix, unknown=unknown))

    skills = resolve_skills(resolution, document)
    check_env(resolution, document, agent.env, ("env",))
    if agent.fallback == resolution.ref.name:
        refuse("fallback", "names this same agent", "name another, or leave it out")
    elif agent.fallback is not None:
        resolution.exists(Ref("agent", agent.fallback), document, ("fallback",))
    runtime = resolution.load(Ref("runtime", agent.runtime))
    if runtime is None:
        fix = f"use one that this version has: {listing(resolution.settings.names('runtime'), 20)}"
        refuse("runtime", f"there is no runtime {agent.runtime!r}", fix, unknown=True)
    if runtime is None or not check_mapping(resolution, runtime, service) or runtime.problems:
        return None
    mapping: Runtime = runtime.value
    adapter = adapter_named(mapping.adapter)
    if agent.effort and mapping.efforts and agent.effort not in mapping.efforts:
        message = f"{agent.runtime} has no effort {agent.effort!r}"
        refuse("effort", message, suggest(agent.effort, mapping.efforts))
    for field, taken in (
        ("model", adapter.FACTS.takes_model),
        ("effort", adapter.FACTS.takes_effort),
    ):
        if getattr(agent, field) and not taken:
            message = f"cannot be passed to {agent.runtime}"
            refuse(field, message, "remove it, and set it in that program's own configuration")
    if bool(agent.script) != (mapping.adapter == "scripted"):
        message = "is only for the scripted runtime" if agent.script else "is required"
        refuse(
            "script", message, "a scripted agent, and no other, lists the turns of each step there"
        )
    program, *arguments = agent.command or adapter.FACTS.command or ("",)
    if not program and not document.problems:
        refuse(
            "command", "is required for this runtime", 'name the program, as command: ["./agent"]'
        )
    command = (os.path.expanduser(program), *arguments)  # noqa: PTH111 (Path would drop "./")
    return ResolvedAgent(
        name=resolution.ref.name,
        agent=agent,
        mapping=mapping,
        adapter=adapter,
        command=command,
        skills=skills,
    )


def check_mapping(resolution: Resolution, document: Document, service: Service) -> bool:
    mapping: Runtime | None = document.value
    if mapping is None:
        return False
    try:
        adapter = adapter_named(mapping.adapter)
    except AgisterError as error:
        fix, unknown = error.fixes[0].text, error.category == "not_found"
        resolution.refuse(document.problem(("adapter",), error.cause, fix, unknown=unknown))
        return False
    if adapter.FACTS.install and not mapping.primitives.items:
        message, fix = "is empty, so nothing could be granted", "list the CLI's tools or modes"
        resolution.refuse_at(document, ("primitives", "items"), message, fix)
    for name, item in mapping.primitives.items.items():
        path = ("primitives", "items", name)
        check_permission_names(resolution, document, (*path, "grants"), item.grants, service)
        check_permission_names(
            resolution, document, (*path, "if_allowed"), item.if_allowed, service
        )
    return True
