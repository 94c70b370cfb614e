"""Resolve a variant with its own settings, agents and models, and check its tasks' params."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from agister.common.text import is_model_name, listing, shorten, suggest
from agister.plan.cursor import Cursor
from agister.plan.experiment.layer_files import layer_folder, leaves_folder, worktree_around
from agister.plan.model import Plan
from agister.plan.resolution import Resolution
from agister.settings.catalog import Document, Settings
from agister.settings.files import Ref
from agister.settings.formats.experiment import ExperimentTask, Variant
from agister.settings.layers import SettingsLayer
from agister.settings.skills.folder import is_within

VARIANT_LAYER = "variant"


class ResolvedVariant(NamedTuple):
    settings: Settings
    folder: Path | None  # of its own layer
    plan: Plan | None  # None for a command
    documents: list[Document]


def resolve_variant(
    top: Cursor, name: str, variant: Variant, tasks: Mapping[int, ExperimentTask]
) -> ResolvedVariant | None:
    here, settings, folder = top.at("variants", name), top.resolver.settings, None
    if here.is_lost("settings"):
        return None
    if variant.settings is not None:
        if (folder := _settings_folder(here.at("settings"), variant.settings)) is None:
            return None
        layer = SettingsLayer(VARIANT_LAYER, folder)
        settings = settings.under(layer)
        top.resolution.warnings += layer.warnings
        for problem in layer.problems:
            top.resolution.refuse(problem, f"variant {name}")
    agents = {node: agent for node, agent in variant.agents.items() if agent is not None}
    models = {node: model for node, model in variant.models.items() if model is not None}
    here = structs.replace(here, resolver=top.resolver.with_choices(settings, agents, models))
    if variant.workflow is None:
        service = here.resolver.resolve(Ref("service", "service"))[1]
        _add_problems(top, service, name)
        return ResolvedVariant(settings, folder, None, list(service.documents.values()))
    workflow = Ref("workflow", variant.workflow)
    found = [here.at("workflow").check_exists(workflow)]
    found += [here.at("agents", n).check_exists(Ref("agent", a)) for n, a in agents.items()]
    if not all(found):
        return None
    plan, resolution = here.resolver.resolve(workflow)
    _add_problems(top, resolution, name)
    if plan is None:
        return None
    _check_choices(here, plan, agents, models)
    _check_params(here, variant, plan, {top.at("tasks", n).path: t for n, t in tasks.items()})
    service = here.resolver.resolve(Ref("service", "service"))[1]
    documents = resolution.documents | service.documents
    _warn_of_unused(here.at("settings"), settings, documents)
    return ResolvedVariant(settings, folder, plan, list(documents.values()))


def _add_problems(top: Cursor, used: Resolution, name: str) -> None:
    """Add its problems alone: under the same names, another variant may have other documents."""
    for problem, route, kind in used.findings:
        top.resolution.refuse(problem, f"variant {name}", *route, kind=kind)
    top.resolution.warnings += used.warnings


def _settings_folder(here: Cursor, written: str) -> Path | None:
    layer, root = layer_folder(here), here.resolver.settings.workplace
    if leaves_folder(written) or not Path(written).parts:
        here.refuse(f"{written!r} is not a folder inside {layer}", "give a path from that folder")
        return None
    starts = {layer: worktree_around(layer)} | ({root: root} if isinstance(root, Path) else {})
    for start, bound in starts.items():
        if not os.path.isdir(folder := start / written):  # noqa: PTH112 (Path raises for a long name)
            continue
        if bound is None or is_within(folder, start, bound):
            return folder
        here.refuse(f"{folder} is a link out of the worktree", "copy the folder in")
        return None
    places = " or ".join(str(start / written) for start in starts)
    fix = "create it, with prompts/, workflows/ or the like inside"
    here.refuse(
        f"there is no folder {places}", "write / between folders" if "\\" in written else fix
    )
    return None


def _check_choices(
    here: Cursor, plan: Plan, agents: dict[str, str], models: dict[str, str]
) -> None:
    nodes = plan.agent_nodes()
    for field, chosen in (("agents", agents), ("models", models)):
        for node in chosen:
            if not nodes:
                here.at(field, node).refuse(f"workflow {plan.name} calls no agent", "remove it")
            elif node not in ("*", *nodes):
                message = f"workflow {plan.name} has no node {node!r}"
                here.at(field, node).refuse(message, suggest(node, nodes))
    for node, model in models.items():
        if not is_model_name(model):
            message = f"{shorten(model, 80)!r} cannot name a model"
            here.at("models", node).refuse(message, "write its name")


def _check_params(
    here: Cursor,
    variant: Variant,
    plan: Plan,
    tasks: Mapping[tuple[str | int, ...], ExperimentTask],
) -> None:
    declared = plan.input.params
    required = [name for name, param in declared.items() if param.default is None]

    def check_known(field: Cursor, names: Mapping[str, object]) -> bool:
        unknown = [name for name in names if name not in declared]
        for name in unknown:
            fix = suggest(name, declared) if declared else "it takes none"
            field.at(name).refuse(f"workflow {plan.name} has no param {name!r}", fix)
        return not unknown and not field.is_lost()

    is_whole = check_known(here.at("params"), variant.params)
    for path, task in tasks.items():
        there = structs.replace(here, path=path)
        known = [check_known(there.at(f), getattr(task, f)) for f in ("text", "params")]
        for name in sorted(task.text.keys() & variant.params.keys()):
            here.at("params", name).refuse("would replace a task's text", "give it once")
        given = {*variant.params, *task.params, *task.text}
        missing = [name for name in required if name not in given]
        if missing and is_whole and all(known):
            message = f"workflow {plan.name} needs {listing(missing)}"
            there.refuse(message, "give it under the task's text or params")


def _warn_of_unused(here: Cursor, settings: Settings, used: Mapping[Ref, Document]) -> None:
    """A folder that changes nothing would have money spent on comparing a thing with itself."""
    layer = settings.layers[-1]
    if layer.name != VARIANT_LAYER or layer.files.keys() & used.keys():
        return
    prompts = [ref.file_name for ref in used if ref.kind == "prompt"]
    example = listing(prompts or [ref.file_name for ref in used if ref.kind == "workflow"], 4)
    fix = f"give a file there the path of the one that it replaces, such as {example}"
    here.warn(f"the workflow uses no settings file of {layer.folder}", fix)
