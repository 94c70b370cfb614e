"""Everything that is checked between a request and its first turn."""

import asyncio
import shutil
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from agister.common.errors import RunError
from agister.common.processes.guardian import guarded
from agister.common.text import suggest
from agister.engine.admission import agent_programs, agent_setup, preflight
from agister.engine.admission.starting_state import StartingState
from agister.engine.admission.unstartable_checks import examine_checks
from agister.engine.admission.worktree_lock import reap, take_hold
from agister.engine.agent.session import Session
from agister.engine.context import RunContext, definitions_of
from agister.engine.limits import Limits
from agister.engine.project import Project
from agister.plan.check import layers_of
from agister.plan.expressions.syntax import Expression
from agister.plan.model import CallStep, ChildStep, CouncilStep, Plan, Seat, steps_in
from agister.plan.resolution import Resolution
from agister.plan.resolver import Resolver
from agister.record import events
from agister.settings.catalog import Document, Settings
from agister.settings.files import Ref
from agister.settings.problems import count_unknown
from agister.worktree.holds import Hold, worktree_id


class Admitted(NamedTuple):
    plan: Plan
    params: dict[str, Any]
    fail_if: Expression | None
    session: Session | None


async def admit(
    run: RunContext, launch: Project, outputs: Collection[Path], limits: Limits, held: ExitStack
) -> Admitted:
    """`held` keeps the hold and the guardian until the run has ended."""
    request = run.request
    plan = _plan(run, launch.settings)
    params = preflight.params_of(request, plan)
    fail_if = preflight.rejection_rule(request, plan)
    run.control.nodes = {step.node for step in steps_in(plan.steps)}
    run.control.nodes |= {task for seat in _seats(plan) for task in seat.calls}
    if request.reuse is None and not request.dry_run:  # else a step looks only if it really runs
        for call in plan.calls():
            agent_programs.locate(call.binding.profile, launch.root, run.env)
    start = StartingState(run, plan, params)
    await _hold(run, plan, limits, held)
    _check_agents_committed(run, plan)
    start.open(outputs)
    # A step that is taken from an earlier run needs no check, so there each call looks for itself.
    if not (request.dry_run or run.reuse or run.resume or run.stand_ins.is_test):
        examine_checks(run, plan)
        await agent_setup.check_sandboxes(run, (call.binding for call in plan.calls()), limits)
    if not request.dry_run:
        await _warn_of_runtimes(run, plan, limits)
    return Admitted(plan, params, fail_if, start.session)


def _plan(run: RunContext, settings: Settings) -> Plan:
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
        raise _refusal(run, trace)
    nodes = [step.node for step in steps_in(plan.steps) if step.kind in ("call", "council")]
    for node in request.agents.keys() - {"*", *nodes}:
        raise RunError(
            "input", f"--agent: workflow {plan.name} has no node {node!r}; {suggest(node, nodes)}"
        )
    for call in plan.calls():
        for binding in call.bindings:
            run.redactor = run.redactor.including(binding.profile.agent.env)
    return plan


def _refusal(run: RunContext, trace: Resolution) -> RunError:
    if {finding.kind for finding in trace.findings} == {"missing"}:
        run.workspace.need_git(f"workflow {run.request.workflow} verifies its work")
        lacks = {f"{f.problem.message}; {f.problem.fix}" for f in trace.findings}
        if len(lacks) == 1:  # no file is at fault, so its line and route would only hide the fix
            return RunError("settings", lacks.pop())
    return RunError("settings", trace.refusal(), unknown=trace.unknown)


def _check_agents_committed(run: RunContext, plan: Plan) -> None:
    revision, repository = run.request.settings_from, run.workspace.repository
    if revision is not None and repository:
        bound = {b.profile.name: b.profile for call in plan.calls() for b in call.bindings}
        for profile in bound.values():
            agent_programs.check_committed(profile, repository, revision)


async def _hold(run: RunContext, plan: Plan, limits: Limits, held: ExitStack) -> None:
    roots, locks = {run.workspace.root}, []
    if repository := run.workspace.repository:
        moves = plan.writes or run.request.rewind  # even if today's plan has no writer
        hold = Hold(repository, run.id, writes=moves and not run.request.dry_run)
        held.callback(hold.release)
        await take_hold(run, hold, limits)
        run.worktree_id = worktree_id(repository)
        roots, locks = {other.root for other in (*hold.held, *hold.enclosing)}, hold.locks
    held.enter_context(guarded(run.id, locks))
    await reap(run, roots, limits)


def _seats(plan: Plan) -> list[Seat]:
    councils = (step for step in steps_in(plan.steps) if isinstance(step, CouncilStep))
    return [seat for council in councils for seat in council.seats]


def _under_a_budget(plan: Plan) -> list[CallStep]:
    children = (step.plan for step in steps_in(plan.steps) if isinstance(step, ChildStep))
    capped = [call for each in (plan, *children) if each.max_cost_usd for call in each.calls()]
    return capped + [call for seat in _seats(plan) for call in seat.calls.values()]


async def _warn_of_runtimes(run: RunContext, plan: Plan, limits: Limits) -> None:
    pairs = [(call, binding) for call in plan.calls() for binding in call.bindings]
    clis = {b.profile.command: b.profile for _, b in pairs if b.profile.adapter.FACTS.install}
    if run.reuse:  # a replay needs no CLI
        clis = {command: profile for command, profile in clis.items() if shutil.which(command[0])}
    probes = (
        agent_programs.probe_version(p, run.workspace.root, run.env, run.id, limits)
        for p in clis.values()
    )
    run.versions = dict(zip(clis, await asyncio.gather(*probes), strict=True))
    limits.check()
    warnings: dict[str | None, None] = {}
    budgeted = {id(call) for call in _under_a_budget(plan)}
    for call, binding in pairs:
        profile, facts = binding.profile, binding.profile.adapter.FACTS
        if profile.command in clis:
            version = run.versions[profile.command]
            warnings[
                agent_programs.version_warning(profile, binding.permissions.primitives, version)
            ] = None
        capped = limits.caps_cost or id(call) in budgeted or call.work.process.max_cost_usd
        if capped and not facts.reports_usd and not (facts.line_by_line and profile.agent.prices):
            fix = "; give the agent prices" if facts.line_by_line else ""
            warnings[
                f"agent {profile.name} reports no cost, so the cost limit cannot hold it{fix}"
            ] = None
    for warning in filter(None, warnings):
        run.warn(warning)
