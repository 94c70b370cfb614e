"""Read and check the goals.yaml that applies in a directory."""

from pathlib import Path

from msgspec import Struct, structs

from agister.common.advice import agister_command
from agister.common.errors import AgisterError
from agister.delivery.goals.model import Goal
from agister.engine.project import project_in
from agister.plan.documents.goals import GOALS, skill_of
from agister.plan.documents.roles import GATE, ROLES, role_process
from agister.plan.resolver import Resolver
from agister.settings.files import Ref
from agister.settings.formats.goals import Binding, Bindings, Goals
from agister.settings.formats.process import Process, Verification


class GoalSettings(Struct, frozen=True, kw_only=True):
    setup: str | None
    setup_timeout: float | None
    copy: list[str]
    verify: str  # `verify:<name>`
    verification: Verification  # what that names
    agent_subpath: str | None
    bindings: dict[str, Bindings]
    processes: dict[str, Process]  # by role


def settings_of(goal: Goal, home: Path) -> GoalSettings:
    if not (directory := Path(goal.directory)).is_dir():
        cause = f"goal {goal.goal_id} takes its settings from {directory}, which is gone"
        raise AgisterError(cause, f"make it again, or switch back to {goal.target}")
    return goal_settings(directory, home)


def goal_settings(directory: Path, home: Path) -> GoalSettings:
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
    return GoalSettings(
        setup=goals.setup,
        setup_timeout=goals.setup_timeout,
        copy=goals.copy,
        verify=goals.verify,
        verification=resolution.documents[
            Ref("verify", goals.verify.removeprefix("verify:"))
        ].value,
        agent_subpath=goals.agent_subpath,
        bindings={
            status: Bindings(
                enter=_with_skill_names(bound.enter), exit=_with_skill_names(bound.exit)
            )
            for status, bound in goals.bindings.items()
        },
        processes={role: role_process(goals, role, resolver.service) for role in (*ROLES, GATE)},
    )


def _with_skill_names(bindings: list[Binding]) -> list[Binding]:
    return [structs.replace(binding, skill=skill_of(binding)) for binding in bindings]
