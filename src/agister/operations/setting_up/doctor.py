"""Check what this machine has for Agister to work with, and say how to fix what it lacks."""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from agister.common.advice import agister_command, agister_command_here
from agister.common.errors import AgisterError, RunError
from agister.common.secrets.forge_logins import TOKEN_VARIABLES
from agister.common.secrets.redactor import Redactor
from agister.common.text import count, listing, one_line
from agister.delivery.forge.address import project_of_remote
from agister.delivery.forge.failures import PROGRAMS, log_in
from agister.engine.agent import agent_cli
from agister.engine.agent.unstartable_checks import obstacle_ahead
from agister.engine.check_start.probe import probe_outside_a_run
from agister.engine.limits import Limits
from agister.engine.programs import Programs, inherited_env
from agister.engine.project import Project, project_in
from agister.engine.project_setup import propose_setup, setup_line
from agister.engine.sandbox.enclosure import RunSandboxes
from agister.plan.check import Diagnostic, Report, check_settings
from agister.plan.inherit.left_out import not_inherited
from agister.plan.model import CallStep
from agister.plan.resolved import ResolvedAgent
from agister.plan.resolver import Resolver
from agister.plan.sandbox.rules import combined
from agister.runtimes import adapter_named
from agister.runtimes.protocol import ConfigPlace
from agister.settings import backups
from agister.settings.catalog import Settings
from agister.settings.files import Ref
from agister.settings.formats.agent import Agent
from agister.settings.formats.goals import Goals
from agister.settings.formats.process import Verification
from agister.settings.layers import find_layers
from agister.supervisor.sandbox.probe import why_unavailable
from agister.worktree.git import GitError, git, line

_OLDEST_GIT = (2, 36)  # from here on, git notices files that appear outside a sparse checkout
_DEPENDENCY_FOLDER = re.compile(r"(?:venv|node_modules)/")

Severity = Literal["ok", "warning", "problem"]


class Diagnosis(Struct):
    name: str
    status: Severity
    detail: str
    fix: str | None = None


class _AgentProgram(NamedTuple):
    profile: ResolvedAgent
    file: str
    path: str | None = None
    version: str | None = None
    trouble: str | None = None
    sandbox_error: RunError | None = None


def diagnose(home: Path, directory: Path) -> list[Diagnosis]:
    """Check git, home, the repository of `directory`, its settings and the agent CLIs."""
    diagnoses = [_git(), _home(home)]
    try:
        project = project_in(directory, home)
        diagnoses.append(_repository(project))
    except RunError as error:
        project = Project(directory, None, Settings(find_layers(home, None)))
        fix = ", or ".join(fix.text for fix in error.fixes)
        diagnoses.append(Diagnosis("repository", "problem", error.cause, fix or None))
    resolver = Resolver(project.settings)
    diagnoses.append(_settings(resolver))
    if project.repository:
        diagnoses += _verifications(resolver, project.root, home)
        diagnoses += _goal_setup(project.settings, project.root)
        diagnoses += _forge(project.settings, project.root)
    diagnoses += _forge_tokens()
    diagnoses.append(_sandbox(project.root))
    return [*diagnoses, *_agents(resolver, project)]


def with_agent_warnings(report: Report, resolver: Resolver, root: Path) -> Report:
    """Add a warning for each agent whose program is missing, or of an unverified version."""
    warnings = [
        Diagnostic(program.file, None, None, program.trouble, None, [], False)
        for program in _survey_programs(resolver, root)
        if program.trouble
    ]
    return structs.replace(report, warnings=[*report.warnings, *warnings])


def _git() -> Diagnosis:
    try:
        version = line(git(Path("/"), "version"))
    except GitError:
        return Diagnosis("git", "problem", "not installed, or not on PATH", "install git")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        fix = "upgrade to git {}.{} or later".format(*_OLDEST_GIT)
        return Diagnosis("git", "problem", version, fix)
    return Diagnosis("git", "ok", version)


def _home(home: Path) -> Diagnosis:
    if not home.exists():
        return Diagnosis("home", "ok", f"{home} does not exist yet; the first run makes it")
    if not home.is_dir() or not os.access(home, os.W_OK | os.X_OK):
        fix = "mend it, or choose another with --home"
        return Diagnosis("home", "problem", f"{home} is not a writable directory", fix)
    stamp = next(iter(backups.cut_off(home)), None)
    if stamp:
        fix = f"install again, or run `{agister_command('install', '--restore', stamp)}`"
        return Diagnosis("home", "problem", f"an install into {home} was cut off", fix)
    return Diagnosis("home", "ok", str(home))


def _repository(project: Project) -> Diagnosis:
    if project.repository is None:
        fix = "run Agister inside one"
        return Diagnosis("repository", "warning", f"{project.root} is in no git worktree", fix)
    if project.settings.get(Ref("verify", "repo")) is None:
        fix = f"run `{agister_command_here('init', '--repo')}`"
        return Diagnosis("repository", "warning", f"{project.root} has no verifies/repo.yaml", fix)
    return Diagnosis("repository", "ok", str(project.root))


def _settings(resolver: Resolver) -> Diagnosis:
    problems, workflows = check_settings(resolver).problems, resolver.settings.names("workflow")
    if problems:
        fix = f"run `{agister_command_here('check')}`"
        return Diagnosis("settings", "problem", count(len(problems), "problem"), fix)
    if not workflows:
        return Diagnosis("settings", "ok", "only the shipped workflows")
    return Diagnosis("settings", "ok", count(len(workflows), "workflow"))


def _verifications(resolver: Resolver, root: Path, home: Path) -> Iterator[Diagnosis]:
    """Say whether each verification could start. Only `verify:repo` has to start here."""
    settings, env = resolver.settings, inherited_env()
    checks = {f"verify:{n}": _value_of(settings, "verify", n) for n in settings.names("verify")}
    for call in _calls(resolver):
        if call.work.verification and call.work.verification not in checks.values():
            checks[call.work.label] = call.work.verification
    for name, check in checks.items():
        if not isinstance(check, Verification):
            continue  # it is broken, which `_settings` reports
        redact = Redactor(env).including(check.env).redact_all
        command = f"`{one_line(redact(check.command), 100)}`"
        sandboxes = RunSandboxes(home)
        sandboxes.of_probes = combined(resolver.sandbox, check.sandbox)
        run_probe = partial(probe_outside_a_run, sandboxes=sandboxes)
        obstacle = obstacle_ahead(check.command, root, env, check.env, run_probe)
        if obstacle is None:
            yield Diagnosis(name, "ok", f"found nothing that keeps {command} from starting")
            continue
        status: Severity = "problem" if obstacle.certain and name == "verify:repo" else "warning"
        detail = redact(f"{command} cannot start: {obstacle.reason}")
        yield Diagnosis(name, status, detail, f"{obstacle.fix}, or change the check's command")


def _goal_setup(settings: Settings, root: Path) -> Iterator[Diagnosis]:
    """Warn of a check that starts here, but would not in a goal's new checkout."""
    goals = _value_of(settings, "goals", "goals")
    if not isinstance(goals, Goals) or goals.setup or goals.copy:
        return
    check = _value_of(settings, "verify", goals.verify.removeprefix("verify:"))
    if not isinstance(check, Verification) or (root / ".worktreeinclude").exists():
        return
    proposed = propose_setup(root, check.command)
    if proposed or _DEPENDENCY_FOLDER.search(check.command):
        detail = "a goal's checkouts hold no installed dependencies, and goals.yaml has no setup"
        line = f"`{setup_line(proposed)}`" if proposed else "a `setup` that installs them"
        yield Diagnosis("goals", "warning", detail, f"add {line} to .agister/goals.yaml")


def _forge(settings: Settings, root: Path) -> Iterator[Diagnosis]:
    """Name the forge of the goals' remote, and its program. The forge is not asked anything."""
    stated = _value_of(settings, "goals", "goals")
    goals = stated if isinstance(stated, Goals) else Goals()
    try:
        project = project_of_remote(root, goals.remote, goals.forge)
    except AgisterError:
        return  # a repository needs no remote
    if project is None:
        return
    name, where = PROGRAMS[project.kind], f"{project.host}/{project.path}"
    if path := shutil.which(name):
        yield Diagnosis("forge", "ok", f"{where}, through {path}; its login is not checked")
    else:
        detail = f"{where} needs {name} for issues and pull requests, and it is not on PATH"
        yield Diagnosis("forge", "warning", detail, f"install it, and {log_in(project)}")


def _forge_tokens() -> Iterator[Diagnosis]:
    if present := [name for name in TOKEN_VARIABLES if os.environ.get(name)]:
        detail = f"kept from agents that do not name or need them: {listing(present)}"
        yield Diagnosis(
            "forge tokens", "ok", detail, "to pass one on, list it in the agent's `forge_tokens`"
        )


def _sandbox(root: Path) -> Diagnosis:
    """Start a sandbox with a network, as an agent's has."""
    programs = Programs(root)
    needs = {"network": True, "memory": False, "pids": False}
    trouble = asyncio.run(
        why_unavailable(programs.executor, programs.run_id, asyncio.Event(), **needs)
    )
    if trouble is None:
        return Diagnosis("sandbox", "ok", "one can start")
    return Diagnosis("sandbox", "warning", *trouble)


def _value_of(settings: Settings, kind: str, name: str) -> object:
    document = settings.get(Ref(kind, name))
    return document.value if document else None


def _calls(resolver: Resolver) -> list[CallStep]:
    plans = (resolver.workflow(name)[0] for name in resolver.settings.names("workflow"))
    return [call for plan in plans if plan for call in plan.calls()]


def _agents(resolver: Resolver, project: Project) -> Iterator[Diagnosis]:
    surveyed = _survey_programs(resolver, project.root, every_cli=True)
    # Agents may run one program with different arguments, and it is reported once.
    programs: dict[object, _AgentProgram] = {}
    for program in sorted(surveyed, key=lambda each: not each.profile.adapter.CAPABILITIES.install):
        identity: object = program.profile.command[0]
        if program.path:
            identity = (os.path.realpath(program.path), program.version, program.trouble)
        programs.setdefault(identity, program)
    used = {binding.profile.command[0] for call in _calls(resolver) for binding in call.bindings}
    any_installed = any(program.path for program in surveyed)
    for program in programs.values():
        diagnosis, is_used = _agent(program), program.profile.command[0] in used
        if any_installed and not program.path and not is_used:
            diagnosis.status, diagnosis.detail = "ok", "not installed, and no workflow uses it"
        yield diagnosis
        yield from _agent_setup(program, project, is_used=is_used)
    yield from _not_inherited(resolver, {p.profile.command for p in surveyed if p.path})
    if not any_installed:
        fix = "install one of those above"
        yield Diagnosis("agents", "problem", "no agent CLI is installed", fix)


def _not_inherited(resolver: Resolver, installed: set[tuple[str, ...]]) -> Iterator[Diagnosis]:
    """List each part of the team's configuration that some agents run without."""
    agents: dict[tuple[str, str, str], list[str]] = {}
    for name in resolver.settings.names("agent"):
        profile, _ = resolver.agent(name)
        if profile and profile.command in installed:
            for each in not_inherited(profile, resolver.settings.team):
                what = (Path(profile.command[0]).name, each.part, listing(each.names, 30))
                agents.setdefault(what, []).append(name)
    for (program, part, names), without in agents.items():
        detail = f"left out for agent {listing(without)}: {names}"
        yield Diagnosis(f"{program} {part}", "ok", detail, f"add {part} to the agent's `inherit`")


def _agent_setup(program: _AgentProgram, project: Project, *, is_used: bool) -> Iterator[Diagnosis]:
    """Report a CLI's broken sandbox, and the configuration that Agister runs it without."""
    if program.path is None:
        return
    profile, name = program.profile, Path(program.profile.command[0]).name
    if program.sandbox_error:
        cause, fix = program.sandbox_error.cause, program.sandbox_error.fixes[0].text
        yield Diagnosis(f"{name} sandbox", "problem" if is_used else "warning", cause, fix)
    env = inherited_env() | profile.agent.env
    place = ConfigPlace(
        env, project.root, project.root, agent_cli.main_checkout(project.repository)
    )
    for guards in (True, False):
        for message in agent_cli.left_out(profile, place, guards=guards):
            yield Diagnosis(f"{name} settings", "warning" if guards else "ok", message)


def _agent(program: _AgentProgram) -> Diagnosis:
    profile = program.profile
    name, install = Path(profile.command[0]).name, profile.adapter.CAPABILITIES.install
    if program.path is None:
        fix = f"to use it, run `{install}`" if install else f"correct the command in {program.file}"
        detail = f"{profile.command[0]} is not installed, or not on PATH"
        return Diagnosis(name, "warning", detail, fix)
    if program.trouble:
        verified = (v for item in profile.mapping.primitives.items.values() for v in item.verified)
        newest = max(verified, default=None)
        pin = newest and f"run `{install}@{newest.rstrip('.')}` for a verified one"
        return Diagnosis(name, "warning", program.trouble, pin)
    detail = f"{program.version} (verified) at {program.path}" if program.version else program.path
    return Diagnosis(name, "ok", detail)


def _survey_programs(
    resolver: Resolver, root: Path, *, every_cli: bool = False
) -> list[_AgentProgram]:
    """Probe each distinct command of the agents. `every_cli` adds the CLIs that no agent uses."""
    profiles: dict[tuple[str, ...], tuple[ResolvedAgent, str]] = {}
    for name in resolver.settings.names("agent"):
        profile, trace = resolver.agent(name)
        if profile and not trace.findings and not profile.agent.script:
            file = trace.documents[trace.ref].sources[0].path
            profiles.setdefault(profile.command, (profile, file))
    for name in resolver.settings.names("runtime") if every_cli else ():
        mapping, trace = resolver.resolve(Ref("runtime", name))
        if not mapping or trace.findings:
            continue
        adapter = adapter_named(mapping.adapter)
        if adapter.CAPABILITIES.install:
            command = adapter.CAPABILITIES.command
            bare = ResolvedAgent(
                name=command[0],
                agent=Agent(runtime=name),
                mapping=mapping,
                adapter=adapter,
                command=command,
                skills={},
            )
            profiles.setdefault(command, (bare, ""))

    async def probe_all() -> list[_AgentProgram]:
        return await asyncio.gather(*(_probe(*pair, root) for pair in profiles.values()))

    return asyncio.run(probe_all())


async def _probe(profile: ResolvedAgent, file: str, root: Path) -> _AgentProgram:
    programs = Programs(root)
    try:
        path = agent_cli.locate(profile, programs)
    except RunError as error:
        return _AgentProgram(profile, file, trouble=str(error))
    if not profile.adapter.CAPABILITIES.install:
        return _AgentProgram(profile, file, path)
    version = await agent_cli.probe_version(profile, programs, Limits())
    primitives = list(profile.mapping.primitives.items)
    trouble = agent_cli.version_warning(profile, primitives, version)
    sandbox = await agent_cli.sandbox_trouble(profile, programs, Limits())
    return _AgentProgram(profile, file, path, version, trouble, sandbox)
