"""Resolve an agent, and check a runtime's mapping."""

import os

from agister.common.errors import AgisterError
from agister.common.secrets.forge_logins import TOKEN_VARIABLES
from agister.common.text import listing, suggest
from agister.plan.cursor import Cursor
from agister.plan.documents.process import load_skills
from agister.plan.inherit.resolve import resolve_inherited
from agister.plan.resolved import ModelChoice, ResolvedAgent
from agister.plan.servers.definitions import inherited_servers
from agister.runtimes import adapter_named
from agister.runtimes.protocol import Adapter, Capabilities
from agister.settings.files import Ref
from agister.settings.formats.agent import Agent
from agister.settings.formats.runtime import Runtime


def resolve_agent(top: Cursor) -> ResolvedAgent | None:
    agent: Agent = top.document.value
    name, skills = top.document.ref.name, load_skills(top)
    top.at("env").check_env(agent.env)
    for index, token in enumerate(agent.forge_tokens):
        if token not in TOKEN_VARIABLES:
            fix = suggest(token, TOKEN_VARIABLES)
            top.at("forge_tokens", index).refuse("names no token of gh or glab", fix)
    if agent.fallback == name:
        top.at("fallback").refuse("names this same agent", "name another, or leave it out")
    elif agent.fallback is not None:
        top.at("fallback").check_exists(Ref("agent", agent.fallback))
    runtime = top.resolution.load(Ref("runtime", agent.runtime))
    if runtime is None:
        known = listing(top.resolver.settings.names("runtime"), 20)
        fix = f"use one that this version has: {known}"
        top.at("runtime").refuse(f"there is no runtime {agent.runtime!r}", fix, unknown=True)
        return None
    adapter = runtime.value and check_mapping(top.top_of(runtime))
    if not adapter or runtime.problems:
        return None
    mapping: Runtime = runtime.value
    able = adapter.CAPABILITIES
    check_choice(top, ModelChoice(agent.model, agent.effort), agent.runtime, mapping, able)
    if bool(agent.script) != (mapping.adapter == "scripted"):
        message = "is only for the scripted runtime" if agent.script else "is required"
        fix = "a scripted agent, and no other, lists the turns of each step there"
        top.at("script").refuse(message, fix)
    program, *arguments = agent.command or able.command or ("",)
    if not program and not top.document.problems:
        fix = 'name the program, as command: ["./agent"]'
        top.at("command").refuse("is required for this runtime", fix)
    command = (os.path.expanduser(program), *arguments)  # noqa: PTH111 (Path would drop "./")
    servers = inherited_servers(top.at("inherit"), able) if "mcp" in agent.inherit else []
    return ResolvedAgent(
        servers=servers,
        name=name,
        agent=agent,
        mapping=mapping,
        adapter=adapter,
        command=command,
        skills=skills,
        inherited=resolve_inherited(top, able),
    )


def check_choice(
    here: Cursor, choice: ModelChoice, runtime: str, mapping: Runtime, able: Capabilities
) -> None:
    """Check the `model` and `effort` of an agent or a step against what the runtime takes."""
    if choice.effort and mapping.efforts and choice.effort not in mapping.efforts:
        message = f"{runtime} has no effort {choice.effort!r}"
        here.at("effort").refuse(message, suggest(choice.effort, mapping.efforts))
    for field, is_taken in (("model", able.takes_model), ("effort", able.takes_effort)):
        if getattr(choice, field) and not is_taken:
            fix = "remove it, and set it in that program's own configuration"
            here.at(field).refuse(f"cannot be passed to {runtime}", fix)


def check_mapping(top: Cursor) -> Adapter | None:
    """Check a runtime's document, and return its adapter."""
    mapping: Runtime = top.document.value
    try:
        adapter = adapter_named(mapping.adapter)
    except AgisterError as error:
        unknown = error.category == "not_found"
        top.at("adapter").refuse(error.cause, error.fixes[0].text, unknown=unknown)
        return None
    items = top.at("primitives", "items")
    if adapter.CAPABILITIES.install and not mapping.primitives.items:
        items.refuse("is empty, so nothing could be granted", "list the CLI's tools or modes")
    for name, item in mapping.primitives.items.items():
        items.at(name, "grants").check_permissions(item.grants)
        items.at(name, "if_allowed").check_permissions(item.if_allowed)
    return adapter
