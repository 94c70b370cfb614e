"""Everything that is checked between a request and its first turn."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple, Protocol

from agister.common.errors import RunError
from agister.common.text import suggest
from agister.common.threads import in_thread
from agister.engine.admission import preflight
from agister.engine.admission.lost_settings import refuse_shipped_stand_ins
from agister.engine.admission.models import check_models
from agister.engine.admission.outline import outline_of
from agister.engine.admission.starting_state import StartingState
from agister.engine.admission.worktree_lock import enter_worktree
from agister.engine.agent import agent_cli
from agister.engine.agent.unstartable_checks import examine_checks
from agister.engine.capacity.limits_in_force import LimitsInForce
from agister.engine.context import PendingRun, RunContext
from agister.engine.fail_if import parse_rule
from agister.engine.interactive.earlier import wait_for_sessions
from agister.engine.limits import Limits
from agister.engine.project import Project, project_for, require_document
from agister.engine.recorder import definitions_of
from agister.engine.replay.request import refuse_to_repeat_exec
from agister.engine.sandbox.admission import prepare_sandboxes
from agister.engine.servers.connections import connections
from agister.engine.servers.guards import check_servers, planned_servers
from agister.engine.steps.child import run_workflow
from agister.engine.steps.scope import Outcome
from agister.engine.tool_policy.admission import prepare_hooks
from agister.engine.walker import Walker
from agister.plan.check import layers_of
from agister.plan.expressions.parser import Expression
from agister.plan.model import CallStep, ChildStep, CouncilStep, Plan, Seat, steps_in
from agister.plan.model_choice import price_warnings
from agister.plan.resolution import Resolution
from agister.plan.resolver import SERVICE, Resolver
from agister.record import events
from agister.record.request import Request
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.settings.catalog import Document, Settings
from agister.settings.files import Ref
from agister.settings.kept_copies import kept_sources
from agister.settings.problems import count_unknown
from agister.worktree.holds import Hold


class Admitted(NamedTuple):
    """A run that may start, and the work that it is to do."""

    run: RunContext
    perform: Callable[[Limits], Awaitable[Outcome]]
    timeout: float | None = None  # the workflow's own, like the next
    max_cost_usd: float | None = None
    fail_if: Expression | None = None


class Admission(Protocol):
    """Decides whether a request may run. Both methods raise RunError to refuse it."""

    def find_project(self, request: Request, store: Store) -> Project:
        """Find the worktree and settings. Any other AgisterError from this leaves no run behind."""

    async def admit(
        self, run: PendingRun, project: Project, limits: Limits, held: ExitStack
    ) -> Admitted:
        """Check the run. What is added to `held`, such as its hold, lasts until it has ended."""


class WorkflowAdmission:
    def __init__(self, project: Project | None = None) -> None:
        self._project = project

    def find_project(self, request: Request, store: Store) -> Project:
        if self._project:
            return self._project
        refuse_to_repeat_exec(request, store)
        if request.pull_request:
            from agister.engine.admission.pull_request import require_commits

            require_commits(request.pull_request, request)
        project = project_for(request, store.home)
        if not project.settings.problems:
            require_document(project.settings, Ref("workflow", request.workflow))
        return project

    async def admit(
        self, run: PendingRun, project: Project, limits: Limits, held: ExitStack
    ) -> Admitted:
        request, programs = run.request, run.programs
        plan = _plan(run, project.settings)
        params = preflight.params_of(request, plan)
        fail_if = parse_rule(request, plan)
        if pull := request.pull_request:
            from agister.engine.admission.pull_request import check_plan

            await in_thread(lambda: check_plan(run, plan, pull))
        run.control.nodes = plan.nodes()
        run.control.nodes |= {task for seat in _seats(plan) for task in seat.calls}
        if request.reuse is None and not request.dry_run:  # otherwise only a call that runs does it
            for call in plan.calls():
                agent_cli.locate(call.binding.profile, programs)
                for binding in call.bindings:
                    connections(binding, programs, run.recorder)
        if request.resume:
            await wait_for_sessions(run, request.resume, limits)
        start = StartingState(run, plan, params)
        await enter_worktree(run, await in_thread(lambda: _hold_for(run, plan)), limits, held)
        context = await in_thread(lambda: _open(run, plan, start))
        for guard in _GUARDS:
            await guard(context, plan, limits)
        if planned := next((call.work.guards for call in plan.calls() if call.work.guards), None):
            from agister.engine.guarding.kept_rules import keep_rules

            keep_rules(context, planned.rules, start.resume.runs if start.resume else [])
        if start.resume:
            start.resume.check_for_shifts(plan, project.settings)
        if not request.dry_run:
            await prepare_hooks(context, plan, limits)
        perform: Callable[..., Awaitable[Outcome]] = run_workflow
        if request.worktree:
            from agister.engine.forks.whole_run import run_workflow_in_fork

            perform = run_workflow_in_fork
        return Admitted(
            context,
            partial(perform, Walker(context, start.session), plan, params),
            None if "timeout" in request.replaced_limits else plan.timeout,
            None if "max_cost_usd" in request.replaced_limits else plan.max_cost_usd,
            fail_if,
        )


def _plan(run: PendingRun, settings: Settings) -> Plan:
    """Resolve the workflow, and record the settings files that it uses."""
    request = run.request
    if settings.problems:
        run.recorder.emit(events.RunPlanned(layers_of(settings), []))
        cause = "\n".join(map(str, settings.problems))
        unknown_count = count_unknown(settings.problems)
        raise RunError("settings", cause, field="workflow", unknown=unknown_count)
    for agent in request.agents.values():
        if settings.get(Ref("agent", agent)) is None:
            fix = settings.suggest(Ref("agent", agent))
            raise RunError("input", f"there is no agent {agent!r}", fix, field="agents")
    resolver = Resolver.for_request(settings, request)
    plan, resolution = resolver.workflow(request.workflow)
    options = (
        Document(ref, sources=[s]) for layer in settings.layers for ref, s in layer.sources.items()
    )
    documents = [*resolution.documents.values(), *options]
    if plan and preflight.makes_forks(plan, request):
        from agister.engine.forks.checkout import fork_setup

        run.forks.settings = settings
        documents += [] if request.pull_request else fork_setup(settings).documents
    for source in (source for document in documents for source in kept_sources(document)):
        run.recorder.journal.keep_definition(source.digest, source.data)
    definitions = definitions_of(documents)
    servers, steps = planned_servers(plan), outline_of(plan)
    run.recorder.emit(events.RunPlanned(layers_of(settings), definitions, servers, steps))
    if resolution.findings or plan is None:
        raise _refusal(run, resolution)
    if request.resume:
        refuse_shipped_stand_ins(RunFolder.find(run.store, request.resume), documents)
    nodes = plan.agent_nodes()
    if unknown := sorted(request.agents.keys() - {"*", *nodes}):
        cause = f"workflow {plan.name} has no node {unknown[0]!r} to give an agent to"
        raise RunError("input", cause, suggest(unknown[0], nodes), field="agents")
    check_models(request, plan)
    for call in plan.calls():
        for binding in call.bindings:
            run.recorder.learn_secrets(binding.profile.agent.env)
    if not run.overrides.is_test:
        run.home_share.in_force = LimitsInForce(settings, resolver.home_limits)
        for warning in resolver.resolve(SERVICE)[1].warnings:
            if warning.field.partition(".")[0] == "capacity":  # a typo must not pass unseen
                run.recorder.warn_once(str(warning))
    return plan


def _refusal(run: PendingRun, resolution: Resolution) -> RunError:
    if {finding.kind for finding in resolution.findings} == {"missing"}:
        run.workspace.need_git(f"workflow {run.request.workflow} verifies its work")
        lacks = {(f.problem.message, f.problem.fix) for f in resolution.findings}
        if len(lacks) == 1:  # no file is at fault, so its line and route would only hide the fix
            return RunError("settings", *lacks.pop(), field="workflow")
    return RunError("settings", resolution.refusal(), field="workflow", unknown=resolution.unknown)


def _open(run: PendingRun, plan: Plan, start: StartingState) -> RunContext:
    """Do the part of admission that needs both git and the hold."""
    revision, repository = run.request.settings_from, run.workspace.repository
    if revision is not None and repository and not run.request.pull_request:
        from agister.engine.settings_from import check_agents

        bound = {b.profile.name: b.profile for call in plan.calls() for b in call.bindings}
        check_agents(bound.values(), repository, revision)
    run.workspace.main_checkout = agent_cli.main_checkout(repository)
    return start.open()


def _hold_for(run: PendingRun, plan: Plan) -> Hold | None:
    repository, request = run.workspace.repository, run.request
    writes = (plan.writes or request.rewind) and not request.dry_run  # a rewind writes by itself
    if repository is None or request.worktree:
        return None
    return Hold(repository, run.recorder.run_id, writes=writes)


def _seats(plan: Plan) -> list[Seat]:
    councils = (step for step in steps_in(plan.steps) if isinstance(step, CouncilStep))
    return [seat for council in councils for seat in council.seats]


def _under_a_budget(plan: Plan) -> list[CallStep]:
    children = (step.plan for step in steps_in(plan.steps) if isinstance(step, ChildStep))
    capped = [call for each in (plan, *children) if each.max_cost_usd for call in each.calls()]
    return capped + [call for seat in _seats(plan) for call in seat.calls.values()]


async def _check_programs_start(run: RunContext, plan: Plan, limits: Limits) -> None:
    """Refuse checks and sandboxes that cannot start. With reuse or resume, each call checks."""
    if not (run.request.dry_run or run.history.may_supply_steps or run.overrides.is_test):
        await in_thread(lambda: examine_checks(run, plan, limits))
        bindings = (call.binding for call in plan.calls())
        await agent_cli.check_sandboxes(run.programs, bindings, limits)


async def _warn_of_runtimes(run: RunContext, plan: Plan, limits: Limits) -> None:
    """Ask each agent CLI for its version, and warn of what cannot be enforced."""
    if run.request.dry_run:
        return
    programs = run.programs
    pairs = [(call, binding) for call in plan.calls() for binding in call.bindings]
    clis = {
        b.profile.command: b.profile for _, b in pairs if b.profile.adapter.CAPABILITIES.install
    }
    if run.request.reuse:  # a replay needs no CLI
        installed = [argv for argv in clis if programs.executor.locate(argv[0], programs.env)]
        clis = {command: clis[command] for command in installed}
    probes = (agent_cli.probe_version(p, programs, limits) for p in clis.values())
    programs.versions.update(zip(clis, await asyncio.gather(*probes), strict=True))
    limits.check()
    warnings: list[str | None] = [each for call in plan.calls() for each in price_warnings(call)]
    budgeted = {id(call) for call in _under_a_budget(plan)}
    for call, binding in pairs:
        profile, facts = binding.profile, binding.profile.adapter.CAPABILITIES
        if profile.command in clis:
            primitives, version = binding.permissions.primitives, programs.versions[profile.command]
            warnings.append(agent_cli.version_warning(profile, primitives, version))
        capped = limits.tightest_budget or id(call) in budgeted or call.work.process.max_cost_usd
        if capped and not profile.reports_cost:
            warning = f"agent {profile.name} reports no cost, so the cost limit cannot hold it"
            warnings.append(f"{warning}; give the agent prices" if facts.line_by_line else warning)
    for warning in dict.fromkeys(filter(None, warnings)):
        run.recorder.warn(warning)


# Each may warn, or refuse the run, once its worktree is open and before its first step.
_GUARDS = (check_servers, prepare_sandboxes, _check_programs_start, _warn_of_runtimes)
