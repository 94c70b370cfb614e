"""Freeze a variant: the settings files that its plan uses, and no others."""

import json
from pathlib import Path

from msgspec import to_builtins

from agister.experiments.checkout.names import require_plain_name
from agister.experiments.model import Files, FrozenVariant, frozen_sandbox
from agister.experiments.prepare.originals import Originals
from agister.experiments.prepare.scripts import freeze_scripts, texts_in
from agister.plan.experiment.variants import ResolvedVariant
from agister.plan.model import Plan
from agister.plan.servers.model import ResolvedServer
from agister.settings.catalog import Document
from agister.settings.formats.experiment import Experiment
from agister.settings.frozen import LAYERS, SERVERS, WORKTREE
from agister.settings.shipped import DEFAULT_AGENT, SHIPPED

FOLLOWS_PATH = f"{SHIPPED}/{DEFAULT_AGENT.file_name}"  # it names the first agent CLI on PATH


def freeze_variant(
    originals: Originals, experiment: Experiment, name: str, resolved: ResolvedVariant
) -> FrozenVariant:
    variant, files = experiment.variants[name], dict(_servers_file(originals, resolved.plan))
    values = [variant.command, variant.params]
    for document in resolved.documents:
        files |= _files_of(originals, document)
        values.append(to_builtins(document.value))
    values += [to_builtins(server.definition) for server in _named_servers(resolved.plan)]
    folders = [Path(str(layer.folder)) for layer in resolved.settings.layers[1:]]
    scripts = freeze_scripts(originals, texts_in(values), folders)
    files |= {f"{WORKTREE}/{path}": file for path, file in scripts.copied.items()}
    for path in files:
        require_plain_name(path)
    return FrozenVariant(
        name=name,
        workflow=variant.workflow,
        command=variant.command,
        settings=dict(sorted(files.items())),
        pinned=scripts.pinned,
        agents=variant.agents,
        models=variant.models,
        params=variant.params,
        sandbox=frozen_sandbox(True if experiment.sandbox is None else experiment.sandbox),
        needs_sandbox=bool(experiment.sandbox),
        timeout=experiment.timeout,
        max_cost_usd=experiment.max_cost_usd,
    )


def _files_of(originals: Originals, document: Document) -> Files:
    ref, files = document.ref, {}
    for source in document.sources:
        # The built-in layer is part of Agister, and the home's limits hold as they are that day.
        if source.layer == "built-in" or (ref.kind, source.layer) == ("service", "home"):
            continue
        # No layer has a skill from the CLIs' own folders, so any layer may hold its copy.
        layer = source.layer if source.layer in (*LAYERS, SHIPPED) else LAYERS[0]
        if document.folder:
            for path, file in document.folder.files.items():
                original = Path(source.path).parent / path
                frozen = originals.freeze_bytes(original, file.data, runs=file.is_executable)
                files[f"{layer}/skills/{ref.name}/{path}"] = frozen
        elif (ref, layer) == (DEFAULT_AGENT, SHIPPED):
            frozen = originals.freeze_derived(Path(source.path), source.data)
            files[FOLLOWS_PATH] = frozen
        else:
            path = ref.file_name.rpartition(".")[0] + Path(source.path).suffix
            files[f"{layer}/{path}"] = originals.freeze_bytes(source.path, source.data)
    return files


def _named_servers(plan: Plan | None) -> list[ResolvedServer]:
    return [server for call in (plan.calls() if plan else ()) for server in call.work.servers]


def _servers_file(originals: Originals, plan: Plan | None) -> Files:
    """Freeze the entries of `.mcp.json` that the plan names. Another may hold a key."""
    entries = {
        server.name: {
            field: value
            for field, value in to_builtins(server.definition).items()
            if value and field != "grants"
        }
        for server in _named_servers(plan)
        if server.source == SERVERS
    }
    if not entries:
        return {}
    data = json.dumps({"mcpServers": entries}, indent=2, sort_keys=True).encode()
    return {SERVERS: originals.freeze_derived(originals.project.root / SERVERS, data)}
