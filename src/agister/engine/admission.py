"""Everything that is checked between a request and its first turn."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from agister.common.errors import RunError
from agister.common.text import listing, suggest
from agister.engine import preflight, programs
from agister.engine.context import Run, definitions_of
from agister.engine.continuation import Continuation
from agister.engine.conversation import Session
from agister.engine.holding import reap, take_hold
from agister.engine.launch import Launch
from agister.engine.limits import Limits
from agister.engine.links import links_of
from agister.plan.check import layers_of
from agister.plan.expressions import Expression
from agister.plan.model import Plan
from agister.plan.resolver import Resolver
from agister.record import events
from agister.record.types import ContentIds, InPlace, Link
from agister.settings.catalog import Document, Settings
from agister.settings.files import Ref
from agister.settings.layers import FOLDER
from agister.settings.problems import count_unknown
from agister.supervisor.guardian import guarded
from agister.worktree.holds import Hold


class Admitted(NamedTuple):
    plan: Plan
    params: dict[str, Any]
    fail_if: Expression | None
    session: Session | None


async def admit(
    run: Run, launch: Launch, outputs: Collection[Path], limits: Limits, held: ExitStack
) -> Admitted:
    """`held` keeps the hold and the guardian until the run has ended."""
    request = run.request
    plan = _plan(run, launch.settings)
    params = preflight.params_of(request, plan)
    fail_if = preflight.rejection_rule(request, plan)
    for call in plan.calls():
        programs.locate(call.binding.profile, launch.root, run.env)
    links = links_of(run)
    await _hold(run, plan, limits, held)
    earlier = (
        Continuation(run, plan, request.continue_run) if request.continue_run is not None else None
    )
    inputs = preflight.try_inputs(run, plan, params)
    is_settings = _settings_test(launch, run)
    own = _relative([*inputs, *outputs], launch.root)
    made_earlier = set(earlier.latest.result.files_changed if earlier else ())
    if earlier and earlier.latest.in_place:
        own |= set(earlier.latest.in_place.set_aside)

    def aside(path: str) -> bool:
        return (path in own or is_settings(path)) and path not in made_earlier

    run.workspace.open(run.scratch, aside, writes=plan.writes)
    if earlier:
        earlier.check_content()
        links["continued_from"] = Link(earlier.latest.run_id)
    elif not request.allow_dirty:
        _check_clean(run, plan, is_settings)
    run.emit(events.RunAdmitted(_in_place(run, plan), links))
    await _warn_of_runtimes(run, plan, limits)
    return Admitted(plan, params, fail_if, earlier.session() if earlier else None)


def _plan(run: Run, settings: Settings) -> Plan:
    request = run.request
    if settings.problems:
        run.emit(events.RunPlanned(layers_of(settings), []))
        said = "\n".join(map(str, settings.problems))
        raise RunError("settings", said, unknown=count_unknown(settings.problems))
    for agent in request.agents.values():
        if settings.get(Ref("agent", agent)) is None:
            fix = suggest(agent, settings.names("agent"))
            raise RunError("input", f"--agent: there is no agent {agent!r}; {fix}")
    plan, trace = Resolver(settings, request.agents).workflow(request.workflow)
    options = (
        Document(ref, sources=[s]) for layer in settings.layers for ref, s in layer.sources.items()
    )
    documents = [*trace.documents.values(), *options]
    for source in (source for document in documents for source in document.sources):
        run.journal.keep_definition(source.digest, source.data)
    run.emit(events.RunPlanned(layers_of(settings), definitions_of(documents)))
    if trace.findings or plan is None:
        raise RunError("settings", trace.refusal(), unknown=trace.unknown)
    nodes = [call.node for call in plan.calls()]
    for node in request.agents.keys() - {"*", *nodes}:
        raise RunError(
            "input", f"--agent: workflow {plan.name} has no node {node!r}; {suggest(node, nodes)}"
        )
    for call in plan.calls():
        for binding in call.bindings:
            run.redactor = run.redactor.including(binding.profile.agent.env)
    return plan


async def _hold(run: Run, plan: Plan, limits: Limits, held: ExitStack) -> None:
    roots, locks = {run.workspace.root}, []
    if repository := run.workspace.repository:
        hold = Hold(repository, run.id, writes=plan.writes)
        held.callback(hold.release)
        await take_hold(run, hold, limits)
        roots, locks = {other.root for other in (*hold.held, *hold.enclosing)}, hold.locks
    held.enter_context(guarded(run.id, locks))
    await reap(run, roots, limits)


def _relative(paths: Collection[Path], root: Path) -> set[str]:
    """Both a link and what it leads to."""
    both = (p for path in paths for p in (path.resolve(), path.parent.resolve() / path.name))
    return {str(path.relative_to(root)) for path in both if path.is_relative_to(root)}


def _settings_test(launch: Launch, run: Run) -> Callable[[str], bool]:
    used = _relative(
        [Path(d.path) for d in run.journal.record.definitions if d.path.startswith("/")],
        launch.root,
    )
    homes = tuple(f"{home}/" for home in _relative([run.store.home], launch.root))

    def is_settings(path: str) -> bool:
        return f"/{FOLDER}/" in f"/{path}/" or path in used or path.startswith(homes)

    return is_settings


def _check_clean(run: Run, plan: Plan, is_settings: Callable[[str], bool]) -> None:
    needing = next((call.work.name for call in plan.calls() if call.work.needs_clean), None)
    if needing is None:
        return
    if dirt := [path for path in run.workspace.content.dirt() if not is_settings(path)]:
        said = f"process {needing} needs a clean worktree, and this one is not clean"
        fix = "commit or stash that, or pass --allow-dirty"
        raise RunError("worktree", f"{said} ({listing(dirt, 5)}); {fix}")


def _in_place(run: Run, plan: Plan) -> InPlace:
    workspace = run.workspace
    if workspace.repository is None:
        return InPlace(path=str(workspace.root))
    return InPlace(
        path=str(workspace.root),
        repository=str(workspace.repository.common_dir),
        hold="exclusive" if plan.writes else "shared",
        head=workspace.head,
        content=ContentIds(workspace.first),
        set_aside=workspace.content.set_aside(),
    )


async def _warn_of_runtimes(run: Run, plan: Plan, limits: Limits) -> None:
    pairs = [(call, binding) for call in plan.calls() for binding in call.bindings]
    clis = {b.profile.command: b.profile for _, b in pairs if b.profile.adapter.FACTS.install}
    probes = (
        programs.probe_version(p, run.workspace.root, run.env, run.id, limits)
        for p in clis.values()
    )
    run.versions = dict(zip(clis, await asyncio.gather(*probes), strict=True))
    limits.check()
    warnings: dict[str | None, None] = {}
    for call, binding in pairs:
        profile, facts = binding.profile, binding.profile.adapter.FACTS
        if profile.command in clis:
            version = run.versions[profile.command]
            warnings[programs.version_warning(profile, binding.permissions.primitives, version)] = (
                None
            )
        capped = limits.caps_cost or plan.max_cost_usd or call.work.process.max_cost_usd
        if capped and not facts.reports_usd and not (facts.line_by_line and profile.agent.prices):
            fix = "; give the agent prices" if facts.line_by_line else ""
            warnings[
                f"agent {profile.name} reports no cost, so the cost limit cannot hold it{fix}"
            ] = None
    for warning in filter(None, warnings):
        run.warn(warning)
