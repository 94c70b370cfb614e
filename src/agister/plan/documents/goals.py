"""Check goals.yaml as far as it can be without a goal."""

from agister.common.advice import agister_command
from agister.common.text import listing, suggest
from agister.plan.cursor import Cursor
from agister.plan.documents.node import NodePlanner
from agister.plan.documents.process import INTERPOLATION, embed_process, load_verification
from agister.plan.documents.roles import GATE, ROLES, role_at, role_process, step_at
from agister.plan.resolved import ResolvedProcess
from agister.settings.files import Ref
from agister.settings.formats.goals import Binding, Goals

GOALS = Ref("goals", "goals")
# The statuses that a binding can guard. In the others the goal has ended, so nothing would run.
_GUARDED = ("todo", *ROLES, "review")
_ENDS = ("done", "failed", "cancelled")


def check_goals(top: Cursor) -> None:
    goals: Goals = top.document.value
    if goals.setup is not None and not goals.setup.strip():
        top.at("setup").refuse("is empty", "give a shell command, or write setup: null")
    if INTERPOLATION.search(goals.setup or ""):
        top.at("setup").refuse("is never interpolated", "write a plain shell command")
    top.at("setup_timeout").check_timeout(goals.setup_timeout)
    for index, path in enumerate(goals.copy):
        _check_path(top.at("copy", index), path)
    if goals.agent_subpath is not None:
        _check_path(top.at("agent_subpath"), goals.agent_subpath)
    fix = "write verify:<name>, for verifies/<name>.yaml"
    load_verification(top.at("verify"), goals.verify, fix)
    processes = {}
    for role in (*ROLES, GATE):
        process = role_process(goals, role, top.service)
        processes[role], _ = embed_process(top.at("roles", role), Ref("role", role), process)
    for status, bound in goals.bindings.items():
        here = top.at("bindings", status)
        if status not in (*_GUARDED, *_ENDS):
            here.refuse("is not a status", suggest(status, _GUARDED))
            continue
        for on, bindings in (("enter", bound.enter), ("exit", bound.exit)):
            if bindings and status in _ENDS:
                fix = f"bind it to the entry or exit of one of {listing(_GUARDED)}"
                here.at(on).refuse("would never run, as the goal has ended there", fix)
            else:
                node, role = step_at(status, on), role_at(status, on)
                _check_bindings(here.at(on), bindings, node, processes[role])
    implement, here = goals.bindings.get("implement"), top.at("bindings", "implement", "enter")
    if not (implement and implement.enter):
        fix = f"bind one, or run `{agister_command('init')}` to install a skill for each role"
        here.refuse("binds no skill", fix, kind="broken" if here.is_lost() else "missing")


def _check_path(here: Cursor, path: str) -> None:
    parts = path.lower().split("/")
    if not parts[0] or ".." in parts or ".git" in parts or "\0" in path:
        fix = "write a path from the repository's root, without .. or .git"
        here.refuse(f"{path!r} is not a path inside the worktree", fix)


def _check_bindings(
    here: Cursor, bindings: list[Binding], node: str, process: ResolvedProcess
) -> None:
    for index, binding in enumerate(bindings):
        if skill_of(binding) in map(skill_of, bindings[:index]):
            fix = "list it once, or copy the skill under another name"
            here.at(index, "skill").refuse(f"{binding.skill!r} is already bound here", fix)
        here.at(index, "skill").load("skill", binding.skill)
        NodePlanner(here.at(index), node).call(process, binding.agent, {})


def skill_of(binding: Binding) -> str:
    return binding.skill.removeprefix("skill:")
