"""Build the request that asks a council directly: a generated workflow of one step."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from agister.common.errors import AgisterError
from agister.common.text import shorten, suggest
from agister.engine.project import project_in, require_document
from agister.operations.errors import blaming
from agister.operations.request import checked_limits, make_request
from agister.plan.council_network import requested_network
from agister.plan.council_tools import unknown_tool
from agister.plan.documents.council import MAX_MEMBERS, question_fault
from agister.record.council import DEPTHS, MODES, Guardrails
from agister.record.request import Request
from agister.settings.catalog import Settings
from agister.settings.files import Ref

NAME = "council"  # of the workflow, and of its step
_GENERATED_COUNCIL = "seated_for_this_run"
_ROLES = {
    "general": ("analyst", "critic"),
    "research": ("researcher", "critic"),
    "coding": ("coder", "tester"),
    "chat": ("overseer",),
}
_PROVIDERS = {
    "anthropic": "claude",
    "claude-code": "claude",
    "openai": "codex",
    "google": "gemini",
    "mistral": "vibe",
}
_SWITCHES = {"debate": ("enabled", "debate"), "graph": ("inherit_board", "inherit_board")}
_MINIMUMS = {
    "max_calls": 1,
    "max_rounds": 1,
    "max_revisions": 0,
    "max_parallel_agents": 1,
    "max_agents": 0,
    "max_live": 1,
    "max_subcouncils": 0,
    "max_review_rounds": 1,
}
_MAXIMUMS = {"pass_score": 100, "max_depth": 5}


def council_request(
    home: Path,
    directory: Path,
    topic: str,
    *,
    description: str | None = None,
    documents: Mapping[str, str] | None = None,
    mode: str | None = None,
    council: str | None = None,
    size: int | None = None,
    report: bool | None = None,
    depth: str | None = None,
    agent: str | Sequence[str] | None = None,
    outputs: Iterable[str] | None = None,
    guardrails: Mapping[str, Any] | None = None,
) -> Request:
    """Check the question and seat the council.

    `documents` are texts by name. Several agents take the seats in turn.
    """
    params = _question(topic, description or "", documents or {})
    if mode is not None and mode not in MODES:
        cause = f"there is no mode {shorten(mode, 60)!r}"
        raise AgisterError(cause, suggest(mode, MODES), field="mode")
    if council is not None and size is not None:
        message = "a saved council has its own size; give the council or a size, not both"
        raise AgisterError(message, field="size")
    settings = project_in(directory, home).settings
    agents = [agent] if isinstance(agent, str) else list(agent or ())
    if council is None:
        agents = agents or ["default"]
    for name in agents:
        with blaming("agents"):
            require_document(settings, Ref("agent", name))
    files = {f"workflows/{NAME}.yaml": _workflow(council or _GENERATED_COUNCIL, mode)}
    if council is None:
        members = _members(mode or "general", size, agents)
        files[f"councils/{_GENERATED_COUNCIL}.yaml"] = {"members": members}
    by_member = None if council is None else _agents_by_member(settings, council, agents)
    return structs.replace(
        make_request(NAME, params, dir=directory, agent=by_member),
        documents={path: json.dumps(value, ensure_ascii=False) for path, value in files.items()},
        outputs=checked_outputs(outputs or ()),
        guardrails=checked_guardrails(guardrails or {}) | checked_report(report, depth),
    )


def provider_agent(settings: Settings, provider: str | None) -> str | None:
    """Return the agent that a provider stands for: one of that name, or its maker's CLI."""
    if provider is None or settings.get(Ref("agent", provider)):
        return provider
    if agent := _PROVIDERS.get(provider.lower()):
        return agent
    fix = suggest(shorten(provider, 60), [*_PROVIDERS, *settings.names("agent")])
    raise AgisterError(f"there is no provider {shorten(provider, 60)!r}", fix, field="provider")


def seated_names(request: Request, settings: Settings, council: str | None) -> list[str]:
    """Name the members that a council's request seats. A broken saved council seats none."""
    if council is None:
        generated = json.loads(request.documents[f"councils/{_GENERATED_COUNCIL}.yaml"])
        return [member["name"] for member in generated["members"]]
    document = settings.get(Ref("council", council))
    if document is None or document.problems:
        return []
    return [member.name for member in document.value.members]


def _question(topic: str, description: str, documents: Mapping[str, str]) -> dict[str, str]:
    params = {"topic": topic, "description": description}
    for field, text in params.items():
        if fault := question_fault(field, text):
            raise AgisterError(f"the {field} {fault}", field=field)
    return params | {"documents": "\n\n".join(f"# {n}\n\n{t}" for n, t in documents.items())}


def _workflow(council: str, mode: str | None) -> dict[str, Any]:
    """Generate the workflow. The question travels as params, so a `${...}` in it stays text."""
    params = {"topic": {}, "description": {"default": ""}, "documents": {"default": ""}}
    arguments = {name: f"${{param.{name}}}" for name in params} | ({"mode": mode} if mode else {})
    step = {"node": NAME, "uses": f"council:{council}", "with": arguments}
    return {"input": {"params": params}, "steps": [step]}


def _members(mode: str, size: int | None, agents: list[str]) -> list[dict[str, str]]:
    roles = _ROLES[mode]
    size = min(max(1 + len(roles), len(agents)), MAX_MEMBERS) if size is None else size
    if not 1 <= size <= MAX_MEMBERS:
        message = f"a council's size is from 1 to {MAX_MEMBERS}, not {size}"
        raise AgisterError(message, field="size")
    _check_agent_count(agents, size)
    seats = [("chair", "chair")]
    for index in range(size - 1):
        lap, place = divmod(index, len(roles))
        seats.append((f"{roles[place]}{lap + 1 if lap else ''}", roles[place]))
    return [
        {"name": name, "role": role, "agent": agent}
        for (name, role), agent in zip(seats, cycle(agents))
    ]


def _check_agent_count(agents: list[str], size: int) -> None:
    if len(agents) > size:
        cause = f"there are {len(agents)} agents for a council of {size}"
        raise AgisterError(cause, "name fewer", field="agents")


def _agents_by_member(settings: Settings, name: str, agents: list[str]) -> dict[str, str]:
    """Give the members of a saved council these agents in turn."""
    ref = Ref("council", name)
    with blaming("council_id"):
        require_document(settings, ref)
    document = settings.get(ref)
    if not agents or document is None or document.problems:  # the run says what is broken
        return {}
    names = [member.name for member in document.value.members]
    _check_agent_count(agents, len(names))
    return dict(zip(names, cycle(agents)))


def checked_report(report: bool | None, depth: str | None) -> dict[str, Any]:
    """Return those that are given, as fields of `Guardrails`."""
    with blaming("depth"):
        return checked_guardrails({"report": report, "depth": depth})


def checked_outputs(outputs: Iterable[str]) -> list[str]:
    """Return the formats to deliver besides md, which is always delivered."""
    formats = list(dict.fromkeys(outputs))
    for name in formats:
        from agister.deliverables.formats import require_format

        with blaming("outputs"):
            require_format(name)
    return [name for name in formats if name != "md"]


def checked_guardrails(guardrails: Mapping[str, Any]) -> dict[str, Any]:
    """Return them as fields of `Guardrails`. The two switches may be nested, as in a document."""
    flat = dict(_flattened(name, value) for name, value in guardrails.items() if value is not None)
    network = requested_network(flat.pop("network", {}))
    if "depth" in flat:
        flat.setdefault("report", True)  # a depth asks for one
    known = Guardrails.__struct_fields__
    for name in flat:
        if name not in known:
            raise AgisterError(f"there is no guardrail {name!r}", suggest(name, known))
    if isinstance(flat.get("timeout"), str):
        flat["timeout"], _ = checked_limits(flat["timeout"], None)
    try:
        typed = msgspec.convert(flat, Guardrails)
    except msgspec.ValidationError as error:
        raise AgisterError(f"a guardrail has the wrong type: {error}") from None
    checked_limits(typed.timeout, typed.max_cost_usd)
    for pattern in typed.approval_required:
        if fault := unknown_tool(pattern):
            raise AgisterError(*fault)
    if typed.depth not in DEPTHS:
        cause = f"there is no depth {shorten(typed.depth, 60)!r}"
        raise AgisterError(cause, f"write one of {', '.join(DEPTHS)}")
    for name, maximum in _MAXIMUMS.items():
        if not 0 <= (value := getattr(typed, name)) <= maximum:
            raise AgisterError(f"the guardrail {name} is from 0 to {maximum}, not {value}")
    for name, minimum in _MINIMUMS.items():
        if (value := getattr(typed, name)) < minimum:
            raise AgisterError(f"the guardrail {name} must be at least {minimum}, not {value}")
    return {name: getattr(typed, name) for name in flat} | network


def _flattened(name: str, value: Any) -> tuple[str, Any]:
    if name not in _SWITCHES or not isinstance(value, Mapping):
        return name, value
    inner, field = _SWITCHES[name]
    if value.keys() != {inner}:
        raise AgisterError(f"the guardrail {name} takes only {inner}, which is true or false")
    return field, value[inner]
