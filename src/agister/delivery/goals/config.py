"""Read and check the goals.yaml that applies in a directory."""

from pathlib import Path

from msgspec import structs

from agister.common.advice import agister_command
from agister.common.errors import AgisterError
from agister.delivery.goals.model import Goal
from agister.engine.project import project_in
from agister.plan.documents.goals import GOALS, skill_of
from agister.plan.documents.roles import GATE, ROLES, as_reader, role_process
from agister.plan.resolver import Resolver
from agister.plan.sandbox.rules import combined
from agister.settings.catalog import Settings
from agister.settings.files import Ref
from agister.settings.formats.goals import Binding, Bindings, Goals
from agister.settings.formats.process import Process, Verification
from agister.settings.formats.sandbox import SandboxSettings


class GoalSettings(Goals, frozen=True, kw_only=True):
    verification: Verification  # what `verify` names
    processes: dict[str, Process]  # by role
    governance_as_reader: Process  # for when its edits are spent

    def bindings_at(self, status: str, on: str) -> list[Binding]:
        bound = self.bindings.get(status, Bindings())
        bindings = bound.enter if on == "enter" else bound.exit
        return [structs.replace(binding, skill=skill_of(binding)) for binding in bindings]

    def all_bindings(self) -> list[Binding]:
        places = ((status, on) for status in self.bindings for on in ("enter", "exit"))
        return [binding for place in places for binding in self.bindings_at(*place)]


def settings_of(goal: Goal, home: Path) -> GoalSettings:
    if not (directory := Path(goal.directory)).is_dir():
        cause = f"goal {goal.goal_id} takes its settings from {directory}, which is gone"
        raise AgisterError(cause, f"make it again, or switch back to {goal.target}")
    return goal_settings(directory, home, goal.workflow)


def goal_settings(directory: Path, home: Path, workflow: str | None = None) -> GoalSettings:
    """The set-up and the check get the sandbox of the writers of `workflow`, as its own do."""
    settings = project_in(directory, home).settings
    if settings.problems:
        raise AgisterError("\n".join(map(str, settings.problems)))
    if settings.get(GOALS) is None:
        fix = f"run `{agister_command('init')}` to install one"
        raise AgisterError("there is no goals.yaml", fix)
    resolver = Resolver(settings)
    goals: Goals
    goals, resolution = resolver.resolve(GOALS)
    if resolution.findings:
        raise AgisterError(resolution.refusal())
    verification = resolution.documents[Ref("verify", goals.verify.removeprefix("verify:"))].value
    if of_writers := _writers_sandbox(settings, workflow):
        goals = structs.replace(goals, setup_sandbox=combined(of_writers, goals.setup_sandbox))
    if sandbox := combined(resolver.sandbox, of_writers, verification.sandbox):
        verification = structs.replace(verification, sandbox=sandbox)
    processes = {role: role_process(goals, role, resolver.service) for role in (*ROLES, GATE)}
    return GoalSettings(
        **structs.asdict(goals),
        verification=verification,
        processes=processes,
        governance_as_reader=as_reader(processes["governance"], resolver.service),
    )


def _writers_sandbox(settings: Settings, workflow: str | None) -> SandboxSettings | None:
    """A workflow that is gone or broken gives none: it may have done its work already."""
    if workflow is None or settings.get(Ref("workflow", workflow)) is None:
        return None
    plan, _ = Resolver(settings).workflow(workflow)
    return plan.sandbox if plan else None


def remote_settings(directory: Path, home: Path) -> Goals:
    """Read goals.yaml for what it says of the remote and the forge. Without one, the defaults."""
    settings = project_in(directory, home).settings
    if settings.problems:
        raise AgisterError("\n".join(map(str, settings.problems)))
    if settings.get(GOALS) is None:
        return Goals()
    resolved, resolution = Resolver(settings).resolve(GOALS)
    if resolved is None:
        raise AgisterError(resolution.refusal())
    goals: Goals = resolved
    return goals


def branch_pattern(goal: Goal, home: Path) -> str:
    try:
        return remote_settings(Path(goal.directory), home).branch
    except AgisterError:
        return Goals().branch  # a goal may be queued before its settings are right
