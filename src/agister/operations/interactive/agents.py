"""Find the agent of an interactive session, and refuse one that cannot have it."""

from agister.common.errors import Fix, RunError
from agister.engine.interactive.model import SessionPlan
from agister.engine.project import Project, require_document
from agister.plan.resolver import Resolver
from agister.settings.files import Ref

WITH_TERMINAL = "Claude Code, Codex, OpenCode and Pi"


def plan_for(project: Project, agent: str) -> SessionPlan:
    settings = project.settings
    if settings.problems:
        raise RunError("settings", "\n".join(map(str, settings.problems)))
    require_document(settings, Ref("agent", agent))
    profile, resolution = Resolver(settings).agent(agent)
    if profile is None or resolution.findings:
        raise RunError("settings", resolution.refusal())
    return SessionPlan(project, profile, list(resolution.documents.values()))


def require_terminal_program(plan: SessionPlan, fix: str | Fix) -> None:
    profile = plan.profile
    if profile.adapter.CAPABILITIES.interactive is None:
        runs_on = f"agent {profile.name} runs on {profile.agent.runtime}"
        cause = f"{runs_on}, and only {WITH_TERMINAL} can be opened in a terminal"
        raise RunError("runtime", cause, fix)


def sandbox_refusal(why: str) -> RunError:
    cause = f"{why}, and an interactive session has none: the agent would have all of your rights"
    return RunError("input", cause, Fix("pass {option} if that is meant", "no_sandbox"))
