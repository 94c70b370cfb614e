"""The request of `agister chat`. A chat about a goal works in a fork, apart from its results."""

from pathlib import Path

from agister.common.errors import Fix, RunError
from agister.delivery.goals.model import Goal
from agister.delivery.goals.runs.prompts import context_of
from agister.delivery.goals.store import GoalStore
from agister.engine.agent import prompts
from agister.engine.interactive.model import SessionPlan
from agister.engine.project import project_for
from agister.operations.interactive.agents import (
    plan_for,
    require_terminal_program,
    sandbox_refusal,
)
from agister.plan.resolver import Resolver
from agister.record.request import Interactive, Request

_MAX_CONTEXT = 30_000  # bytes; Codex takes it as an argument


def chat_request(
    home: Path,
    directory: Path,
    *,
    agent: str,
    goal_name: str | None,
    plans: bool,
    worktree: bool,
    wait: bool,
    no_sandbox: bool,
) -> tuple[Request, SessionPlan]:
    goal = _goal(GoalStore(home), goal_name, directory)
    request = Request(
        workflow="chat",
        cwd=str(directory.absolute()),
        wait=wait,
        worktree=worktree or goal is not None,
        interactive=Interactive(goal=goal.goal_id if goal else None, plan=plans),
    )
    if goal:
        has_worktree = goal.worktree and goal.root.is_dir()
        request.cwd = str(goal.root) if has_worktree else goal.directory
        request.settings_dir = goal.directory
    project = project_for(request, home)
    if request.worktree and project.repository is None:
        cause = f"a fork is to be made, but {project.root} is in no git worktree"
        raise RunError("worktree", cause, "run it inside a git repository")
    plan = plan_for(project, agent)
    require_terminal_program(plan, Fix("choose another agent with {option}", "agent"))
    if not no_sandbox and goal and goal.sandbox:
        raise sandbox_refusal(f"goal {goal.goal_id} works in a sandbox")
    if not no_sandbox and Resolver(project.settings).sandbox:
        raise sandbox_refusal("the service's settings ask for a sandbox")
    return request, plan._replace(context=_context(goal) if goal else "")


def _goal(goals: GoalStore, name: str | None, directory: Path) -> Goal | None:
    """Return the named goal, or else the one in whose worktree the chat is begun."""
    if name is not None:
        return goals.read(goals.find(name))
    here = directory.resolve()
    around = (g for g in goals.readable() if g.worktree and here.is_relative_to(g.root.resolve()))
    return next(around, None)


def _context(goal: Goal) -> str:
    texts = context_of(goal, "governance") if goal.rounds else {"goal": goal.request}
    opening = (
        f"The person wants to talk about the Agister goal {goal.goal_id}, whose status is "
        f"{goal.status}. You are in a copy of its files, and nothing done here changes the goal."
    )
    sections = (prompts.section("input", text, name) for name, text in texts.items())
    return prompts.shortened("\n\n".join((opening, *sections)) + "\n", _MAX_CONTEXT)
