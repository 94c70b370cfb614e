"""`agister doctor`: what this machine has, and how to fix what it lacks."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from agister.cli.output import command_line, print_json, print_result
from agister.cli.parser import Parser
from agister.common.advice import agister_command_here
from agister.common.errors import RunError
from agister.common.home import find_home
from agister.common.redaction import Redactor
from agister.common.text import count, one_line
from agister.engine.admission.unstartable_checks import obstacle_ahead
from agister.engine.context import inherited_env
from agister.engine.project import Project, project_in
from agister.engine.project_setup import propose_setup, setup_line
from agister.operations.doctor import Surveyed, setup_findings, survey_agents
from agister.plan.check import check_settings
from agister.plan.model import Plan
from agister.plan.resolver import Resolver
from agister.settings import backups
from agister.settings.catalog import Settings
from agister.settings.files import Ref
from agister.settings.formats.documents import Verification
from agister.settings.formats.goals import Goals
from agister.settings.layers import find_layers
from agister.worktree.git import GitError, git, line

_OLDEST_GIT = (2, 36)  # from here on, git notices files that appear outside a sparse checkout
_NO_LOGIN = "not checked: whether an agent CLI is logged in; its first run will say"

_INSTALLED = re.compile(r"(?:venv|node_modules)/")


class Finding(Struct):
    name: str
    status: str  # ok, warning or problem
    detail: str
    fix: str | None = None


def add_arguments(parser: Parser) -> None:
    parser.reads_settings()


def run(args: Namespace) -> int:
    home, directory = find_home(args.home), Path(args.dir or ".")
    findings = [_git(), _home(home)]
    try:
        launch = project_in(directory, home)
        findings.append(_repository(launch))
    except RunError as error:
        launch = Project(directory, None, Settings(find_layers(home, None)))
        said, _, fix = str(error).partition("; ")
        findings.append(Finding("repository", "problem", said, fix or None))
    resolver = Resolver(launch.settings)
    findings.append(_settings(resolver, home))
    if launch.repository:
        findings += _checks(resolver, launch.root)
    findings += _agents(resolver, launch)
    healthy = all(finding.status != "problem" for finding in findings)
    if args.json:
        print_json({"ok": healthy, "checks": findings, "note": _NO_LOGIN})
    else:
        width = max(len(finding.name) for finding in findings)
        for finding in findings:
            print_result(f"{finding.status:8}{finding.name:{width}}  {finding.detail}")
            if finding.fix:
                print_result(f"{'':{width + 10}}fix: {finding.fix}")
        print_result(_NO_LOGIN)
    return 0 if healthy else 1


def _git() -> Finding:
    try:
        said = line(git(Path("/"), "version"))
    except GitError:
        return Finding("git", "problem", "not installed, or not on PATH", "install git")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST_GIT:
        return Finding("git", "problem", said, "upgrade to git {}.{} or later".format(*_OLDEST_GIT))
    return Finding("git", "ok", said)


def _home(home: Path) -> Finding:
    if not home.exists():
        return Finding(
            "home", "warning", f"{home} does not exist yet", f"run `{command_line(home, 'init')}`"
        )
    if not home.is_dir() or not os.access(home, os.W_OK | os.X_OK):
        return Finding(
            "home",
            "problem",
            f"{home} is not a writable directory",
            "mend it, or choose another with --home",
        )
    for stamp in backups.cut_off(home):
        fix = f"install again, or run `{command_line(home, 'install', '--restore', stamp)}`"
        return Finding("home", "problem", f"an install into {home} was cut off", fix)
    return Finding("home", "ok", str(home))


def _repository(launch: Project) -> Finding:
    if launch.repository is None:
        return Finding(
            "repository",
            "warning",
            f"{launch.root} is in no git worktree",
            "run Agister inside one",
        )
    if launch.settings.get(Ref("verify", "repo")) is None:
        return Finding(
            "repository",
            "warning",
            f"{launch.root} has no verifies/repo.yaml",
            f"run `{agister_command_here('init', '--repo')}`",
        )
    return Finding("repository", "ok", str(launch.root))


def _settings(resolver: Resolver, home: Path) -> Finding:
    if problems := check_settings(resolver).problems:
        return Finding(
            "settings",
            "problem",
            count(len(problems), "problem"),
            f"run `{agister_command_here('check')}`",
        )
    if not (workflows := resolver.settings.names("workflow")):
        return Finding(
            "settings", "warning", "there is no workflow", f"run `{command_line(home, 'init')}`"
        )
    return Finding("settings", "ok", count(len(workflows), "workflow"))


def _checks(resolver: Resolver, root: Path) -> Iterator[Finding]:
    """Say whether each verification could start. Only `verify:repo` is surely meant for here."""
    settings, env = resolver.settings, inherited_env()
    named = {f"verify:{name}": Ref("verify", name) for name in settings.names("verify")}
    checks = {name: found.value for name, ref in named.items() if (found := settings.get(ref))}
    for plan in _plans(resolver):
        for call in plan.calls():
            if call.work.verification and call.work.verification not in checks.values():
                checks[call.work.label] = call.work.verification
    for name, check in checks.items():
        if not isinstance(check, Verification):
            continue  # the settings' own finding covers it
        redact = Redactor(env).including(check.env).redact_all
        shown = f"`{one_line(redact(check.command), 100)}`"
        obstacle = obstacle_ahead(check.command, root, env, check.env)
        if obstacle is None:
            yield Finding(name, "ok", f"found nothing that keeps {shown} from starting")
            continue
        status = "problem" if obstacle.certain and name == "verify:repo" else "warning"
        detail = redact(f"{shown} cannot start: {obstacle.reason}")
        yield Finding(name, status, detail, f"{obstacle.fix}, or change the check's command")
    yield from _goal_setup(resolver, root)


def _goal_setup(resolver: Resolver, root: Path) -> Iterator[Finding]:
    """Warn of a check that starts here, but would not in a goal's new checkout."""
    found = resolver.settings.get(Ref("goals", "goals"))
    goals = found.value if found else None
    if not isinstance(goals, Goals) or goals.setup or goals.copy:
        return
    found = resolver.settings.get(Ref("verify", goals.verify.removeprefix("verify:")))
    check = found.value if found else None
    if not isinstance(check, Verification) or (root / ".worktreeinclude").exists():
        return
    proposed = propose_setup(root, check.command)
    if proposed or _INSTALLED.search(check.command):
        detail = "a goal's checkouts hold no installed dependencies, and goals.yaml has no setup"
        line = f"`{setup_line(proposed)}`" if proposed else "a `setup` that installs them"
        yield Finding("goals", "warning", detail, f"add {line} to .agister/goals.yaml")


def _plans(resolver: Resolver) -> list[Plan]:
    plans = (resolver.workflow(name)[0] for name in resolver.settings.names("workflow"))
    return [plan for plan in plans if plan]


def _agents(resolver: Resolver, launch: Project) -> Iterator[Finding]:
    surveyed = survey_agents(resolver, launch.root, every_cli=True)
    programs: dict[object, Surveyed] = {}  # agents may run one program with different arguments
    for found in sorted(surveyed, key=lambda found: not found.profile.adapter.FACTS.install):
        installed = found.path and (os.path.realpath(found.path), found.version, found.trouble)
        programs.setdefault(installed or found.profile.command[0], found)
    calls = (call for plan in _plans(resolver) for call in plan.calls())
    bound = {binding.profile.command[0] for call in calls for binding in call.bindings}
    has_one = any(found.path for found in surveyed)
    for found in programs.values():
        finding = _agent(found)
        if has_one and not found.path and found.profile.command[0] not in bound:
            finding.status, finding.detail = "ok", "not installed, and no workflow uses it"
        yield finding
        is_used = found.profile.command[0] in bound
        for more in setup_findings(found, launch.root, launch.repository, is_used=is_used):
            yield Finding(*more)
    if not has_one:
        yield Finding(
            "agents", "problem", "no agent CLI is installed", "install one of those above"
        )


def _agent(found: Surveyed) -> Finding:
    profile = found.profile
    name, install = Path(profile.command[0]).name, profile.adapter.FACTS.install
    if found.path is None:
        fix = f"to use it, run `{install}`" if install else f"correct the command in {found.file}"
        return Finding(
            name, "warning", f"{profile.command[0]} is not installed, or not on PATH", fix
        )
    verified = sorted(
        {v for item in profile.mapping.primitives.items.values() for v in item.verified}
    )
    if found.trouble:
        pins = [f"run `{install}@{prefix.rstrip('.')}` for a verified one" for prefix in verified]
        return Finding(name, "warning", found.trouble, pins[-1] if pins else None)
    return Finding(
        name, "ok", f"{found.version} (verified) at {found.path}" if found.version else found.path
    )
