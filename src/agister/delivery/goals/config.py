"""The goals.yaml that applies in a directory, checked."""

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
from agister.settings.formats.documents import Process, Verification
from agister.settings.formats.goals import Binding, Bindings, Goals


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
        said = f"goal {goal.goal_id} takes its settings from {directory}, which is gone"
        raise AgisterError(f"{said}; make it again, or switch back to {goal.target}")
    return goal_settings(directory, home)


def goal_settings(directory: Path, home: Path) -> GoalSettings:
    settings = project_in(directory, home).settings
    if settings.problems:
        raise AgisterError("\n".join(map(str, settings.problems)))
    if settings.get(GOALS) is None:
        raise AgisterError(
            f"there is no goals.yaml; run `{agister_command('init')}` to install one"
        )
    resolver = Resolver(settings)
    goals: Goals
    goals, trace = resolver.resolve(GOALS)
    if trace.findings:
        raise AgisterError(trace.refusal())
    return GoalSettings(
        setup=goals.setup,
        setup_timeout=goals.setup_timeout,
        copy=goals.copy,
        verify=goals.verify,
        verification=trace.documents[Ref("verify", goals.verify.removeprefix("verify:"))].value,
        agent_subpath=goals.agent_subpath,
        bindings={
            status: Bindings(enter=_bare(bound.enter), exit=_bare(bound.exit))
            for status, bound in goals.bindings.items()
        },
        processes={role: role_process(goals, role, resolver.service) for role in (*ROLES, GATE)},
    )


def _bare(bindings: list[Binding]) -> list[Binding]:
    return [structs.replace(binding, skill=skill_of(binding)) for binding in bindings]
