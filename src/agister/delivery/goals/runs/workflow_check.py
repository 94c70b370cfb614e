"""Resolve a goal's workflow, and find at `goals add` what would refuse its run later."""

import tempfile
from contextlib import closing
from pathlib import Path

from msgspec import structs

from agister.common.errors import AgisterError, Fix
from agister.common.secrets.redactor import Redactor
from agister.common.version import VERSION
from agister.delivery.git import git
from agister.delivery.goals.config import goal_settings
from agister.delivery.goals.model import Goal
from agister.delivery.goals.workflow import params_for
from agister.engine.admission.preflight import InputPrecheck, params_of
from agister.engine.agent.agent_cli import locate
from agister.engine.history import History
from agister.engine.inputs import InputSources
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.engine.project import project_in, require_document
from agister.engine.recorder import Recorder
from agister.engine.workspace.workspace import Workspace
from agister.plan.model import Plan
from agister.plan.resolver import Resolver
from agister.record.request import Request
from agister.record.store import Store
from agister.settings.files import Ref
from agister.worktree.git import Repository


def plan_of(goal: Goal, home: Path) -> Plan:
    """Resolve the workflow with the settings of where the goal was added."""
    settings = project_in(Path(goal.directory), home).settings
    require_document(settings, Ref("workflow", goal.workflow or ""))
    plan, resolution = Resolver(settings, sandbox=goal.sandbox).workflow(goal.workflow or "")
    if resolution.findings or plan is None:
        raise AgisterError(resolution.refusal(), field="workflow")
    if not plan.writes:
        cause = f"workflow {plan.name} changes no file, so it cannot do a goal's work"
        raise AgisterError(cause, "name one with a read-write step", field="workflow")
    return plan


def check_workflow(goal: Goal, home: Path, repository: Repository) -> Plan:
    """Check the settings, the params, the inputs and the agents, in the user's checkout."""
    goal_settings(Path(goal.directory), home)
    plan = plan_of(goal, home)
    params, texts = params_for(goal, plan.input.params)
    root = repository.root
    request = Request(workflow=plan.name, params=params, text_params=texts, cwd=str(root))
    request = structs.replace(request, confined=goal.confined)
    for path in _files_read(request, plan, repository):
        _require_in_worktree(path, root)
    for call in plan.calls():
        locate(call.binding.profile, Programs(root))
    return plan


def _files_read(request: Request, plan: Plan, repository: Repository) -> list[Path]:
    """Resolve the inputs as a run does before its first step, and list the files among them."""
    params = params_of(request, plan)
    with tempfile.TemporaryDirectory(prefix="agister-goal-") as folder:
        store = Store(Path(folder))
        with closing(store.create(request, VERSION, None)) as journal:
            recorder = Recorder(store, journal, Limits(), Redactor({}))
            workspace = Workspace(repository.root, repository)
            sources = InputSources(request, workspace, recorder, History(), {})
            precheck = InputPrecheck(sources, strict=True)
            precheck.workflow(plan, params)
    return precheck.files


def _require_in_worktree(path: Path, root: Path) -> None:
    """Refuse a file that the goal's worktree will lack. An ignored one may come from `copy`."""
    if not (path.is_relative_to(root) and path.is_file()):  # what is outside stays where it is
        return
    name = path.relative_to(root)
    if ".." not in name.parts:
        new = ("ls-files", "-z", "--others", "--exclude-standard")
        staged = ("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", "HEAD")
        if not any(git(root, *query, "--", f":(literal){name}") for query in (new, staged)):
            return
    cause = f"{name} is in no commit of this branch, so the goal's worktree will not have it"
    raise AgisterError(cause, "commit it", Fix("give its text with {option}", "text"))
