"""Resolved documents as plain data, for `list`, `show` and `check --tree`."""

from collections.abc import Iterable, Iterator

import msgspec

from agister.common.secrets.redactor import MARK, is_secret_name
from agister.plan.check import all_refs, diagnostic
from agister.plan.inherit.left_out import not_inherited
from agister.plan.model import Plan
from agister.plan.resolution import Resolution
from agister.plan.resolved import ResolvedAgent, ResolvedProcess
from agister.plan.resolver import Resolver
from agister.plan.step_view import Json
from agister.plan.tool_permissions import required
from agister.runtimes.protocol import Capabilities
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats.inputs import Inputs
from agister.settings.formats.process import Verification
from agister.settings.kept_copies import shown_value
from agister.settings.parse.nodes import SettingsNode

_AGENT_FIELDS = "runtime model model_family effort skills inherit fallback capacity_waits prices"
_RUN_DIRECTLY = ("workflow", "council", "service", "goals", "exec", "guards", "test", "experiment")


def _state(resolution: Resolution) -> Json:
    # A missing verify document is the repository's to supply, and no fault of what names it.
    findings = [finding for finding in resolution.findings if finding.kind != "missing"]
    if not findings:
        is_base = resolution.settings.is_base(resolution.ref)
        return {"status": "base" if is_base else "ok", "reason": None}
    problem, route, kind = min(findings, key=lambda finding: finding.kind != "broken")
    through = f"uses {route[-1]}: " if len(route) > 1 else ""
    return {"status": kind, "reason": f"{through}{problem}"}


def entry(resolver: Resolver, ref: Ref) -> Json:
    _, resolution = resolver.resolve(ref)
    document = resolution.documents[ref]
    described = document.node and document.node.fields.get("description")
    return {
        "name": ref.name,
        "description": described.as_typed() if described else None,
        "layers": [source.layer for source in document.sources],
        **_state(resolution),
    }


def details(resolver: Resolver, ref: Ref) -> Json:
    resolved, resolution = resolver.resolve(ref)
    fields = entry(resolver, ref)
    if isinstance(resolved, Plan):
        fields |= _workflow(resolved)
        profiles = {b.profile.name: b.profile for call in resolved.calls() for b in call.bindings}
        fields["left_out"] = _left_out(resolver, profiles.values())
    elif isinstance(resolved, ResolvedProcess):
        fields |= _process(resolved)
    elif isinstance(resolved, ResolvedAgent):
        fields |= _agent(resolved)
        fields["left_out"] = _left_out(resolver, [resolved])
    if ref.kind == "process":
        fields["extended_by"] = resolver.settings.extenders(ref.name)
        fields["plan"] = {
            "refused": "only a workflow's node binds a process to an agent",
            "workflows": resolver.workflows_binding(ref.name),
        }
    problems = dict.fromkeys(finding.problem for finding in resolution.findings)
    own_first = sorted(resolution.documents.values(), key=lambda document: document.ref != ref)
    return fields | {
        "documents": [_document(document) for document in own_first],
        "refusals": [diagnostic(problem, [str(ref)]) for problem in problems],
        "warnings": [diagnostic(warning, []) for warning in dict.fromkeys(resolution.warnings)],
    }


def _left_out(resolver: Resolver, profiles: Iterable[ResolvedAgent]) -> list[Json]:
    parts = (part for each in profiles for part in not_inherited(each, resolver.settings.team))
    return [msgspec.to_builtins(part) for part in parts]


def _inputs(inputs: Inputs) -> Json:
    params = {
        name: {"required": param.default is None, **msgspec.to_builtins(param)}
        for name, param in inputs.params.items()
    }
    return {"params": params, "inputs": msgspec.to_builtins(inputs.values)}


def _process(resolved: ResolvedProcess) -> Json:
    process = resolved.process
    return {
        "extends": process.extends,
        **_inputs(process.input),
        "instruction": process.input.instruction,
        "output": msgspec.to_builtins(process.output)
        | {"format": "text" if resolved.schema is None else "json"},
        "workspace": msgspec.to_builtins(process.workspace) | {"clean": resolved.needs_clean},
        "permissions": {
            "require": sorted(required(process)),
            "allow": sorted({*process.tools.allow, *required(process)}),
            "deny": process.isolation.deny,
        },
        "limits": {
            "timeout": resolved.timeout,
            "max_cost_usd": process.max_cost_usd,
            "max_attempts": process.retry.max_attempts,
            "stale": msgspec.to_builtins(process.stale),
        },
        "session": process.session,
        "verification": resolved.verification and _verification(resolved.verification),
        "guards": resolved.guard_names,
        "max_guard_repairs": process.max_guard_repairs,
        "prompt": process.prompt,
        "guidance": process.guidance,
        "skills": process.skills,
        "mcp": [msgspec.to_builtins(server.planned()) for server in resolved.servers],
        "texts": resolved.texts,
    }


def _verification(verification: Verification) -> Json:
    env = {name: MARK if is_secret_name(name) else v for name, v in verification.env.items()}
    return {**msgspec.to_builtins(verification), "env": env}


def _shortfalls(able: Capabilities) -> list[str]:
    abilities = {
        "It does not enforce the permission plan.": able.enforces,
        "It keeps no session, so each turn is sent the conversation so far.": able.keeps_session,
        "It reports no cost.": able.reports_usd,
        "It reports no tokens.": able.reports_tokens,
        "It does not report tools as they start.": able.reports_tools,
        "It can be given no MCP server.": bool(able.servers),
    }
    return [*(message for message, has in abilities.items() if not has), *able.shortfalls]


def _agent(resolved: ResolvedAgent) -> Json:
    agent = resolved.agent
    return {name: msgspec.to_builtins(getattr(agent, name)) for name in _AGENT_FIELDS.split()} | {
        "command": list(resolved.command),
        "env": list(agent.env),
        "forge_tokens": agent.forge_tokens,
        "cannot": _shortfalls(resolved.adapter.CAPABILITIES),
    }


def _workflow(plan: Plan) -> Json:
    return {
        **_inputs(plan.input),
        "hold": "exclusive" if plan.writes else "shared",
        "timeout": plan.timeout,
        "max_cost_usd": plan.max_cost_usd,
        "steps": [view.data for view in plan.views()],
    }


def _files(document: Document) -> list[Json]:
    composed = [
        {
            "layer": s.layer,
            "path": s.path,
            "digest": s.digest,
            "fields": document.fields_from(s),
            "replaced": False,
        }
        for s in document.sources
    ]
    return composed + [
        {"layer": layer, "path": path, "digest": None, "fields": [], "replaced": True}
        for layer, path in document.replaced
    ]


def _document(document: Document) -> Json:
    fields = {}
    for name, node in document.node.leaves() if document.node else ():
        fields[name] = _field(document.ref, name, node, node.base)
        inner = dict(_inner_leaves(name, node))
        if name not in inner:
            fields[name]["inner"] = {
                path: _field(document.ref, path, leaf, node.base) for path, leaf in inner.items()
            }
    return {"ref": str(document.ref), "files": _files(document), "fields": fields}


def _field(ref: Ref, name: str, node: SettingsNode, base: str | None) -> Json:
    return {
        "value": _shown(ref, name, node.as_typed()),
        "layer": node.source.layer,
        "file": node.source.path,
        "line": node.line,
        "base": base,
    }


def _inner_leaves(name: str, node: SettingsNode) -> Iterator[tuple[str, SettingsNode]]:
    """Yield the fields within a list of maps, such as `steps`, at any depth; or else the node."""
    if node.fields:
        for key, child in node.fields.items():
            yield from _inner_leaves(f"{name}.{key}", child)
    elif isinstance(node.value, list) and any(item.fields for item in node.value):
        for index, item in enumerate(node.value):
            yield from _inner_leaves(f"{name}[{index}]", item)
    else:
        yield name, node


def _shown(ref: Ref, field: str, value: object) -> object:
    if ref.kind == "mcp" and field.startswith(("env.", "headers.")):
        return shown_value(value)
    return MARK if _is_secret(field) else value


def _is_secret(field: str) -> bool:
    *owners, name = field.split(".")
    return owners[-1:] == ["env"] and is_secret_name(name)


def tree(resolver: Resolver) -> list[Json]:
    """List each document that nothing else uses, with what it uses below it."""
    refs = all_refs(resolver.settings)
    resolutions = {ref: resolver.resolve(ref)[1] for ref in refs}
    links = (others for resolution in resolutions.values() for others in resolution.uses.values())
    used = {other for others in links for other in others}

    def branch(ref: Ref, resolution: Resolution, above: tuple[Ref, ...]) -> Json:
        below = [r for r in resolution.uses.get(ref, ()) if r not in above and r.kind != "service"]
        if ref.kind == "workflow" and len(above) > 1:  # it has a tree of its own
            below = []
        return {
            "ref": str(ref),
            "unused": ref not in used and ref.kind not in _RUN_DIRECTLY,
            "files": _files(resolution.documents[ref]),
            "uses": [branch(r, resolution, (*above, r)) for r in below],
        }

    def is_root(ref: Ref) -> bool:
        layers = [source.layer for source in resolutions[ref].documents[ref].sources]
        if ref.kind in ("prompt", "schema") and layers == ["built-in"]:
            return False  # a council's, which nobody has to use
        return ref not in used or ref.kind in ("workflow", "service")

    roots = sorted(filter(is_root, refs), key=lambda ref: ref.kind != "workflow")
    return [branch(ref, resolutions[ref], (ref,)) for ref in roots]
