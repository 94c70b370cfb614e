"""Check goals.yaml as far as it can be without a goal."""

import re

from agister.common.advice import agister_command
from agister.common.text import is_blank, listing, suggest
from agister.plan.cursor import Cursor
from agister.plan.documents.node import NodePlanner
from agister.plan.documents.process import INTERPOLATION, embed_process, load_verification
from agister.plan.documents.roles import (
    GATE,
    MAY_EDIT,
    ROLES,
    as_reader,
    role_at,
    role_process,
    step_at,
)
from agister.plan.expressions import typecheck
from agister.plan.resolved import ResolvedProcess
from agister.settings.files import Ref
from agister.settings.formats.goals import Binding, Goals

GOALS = Ref("goals", "goals")
# The statuses that a binding can guard. In the others the goal has ended, so nothing would run.
_GUARDED = ("todo", *ROLES, "review")
_ENDS = ("done", "failed", "cancelled")
SKILL = "skill:"  # starts an attachment that is a skill, and not a file
GOAL_FIELDS = ("id", "title", "request", "branch", "target")  # what `${goal.…}` can read
_SKILLS_PARAM = re.compile(r"(?<!\$)\$\{param\.([\w-]+)\}")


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
    _check_remote_and_branch(top, goals)
    fix = "write verify:<name>, for verifies/<name>.yaml"
    load_verification(top.at("verify"), goals.verify, fix)
    processes = {}
    for role in (*ROLES, GATE):
        _check_access(top.at("roles", role, "access"), role, getattr(goals.roles, role).access)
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
    if not top.resolution.findings:
        _check_governance_as_reader(top, goals)
    implement, here = goals.bindings.get("implement"), top.at("bindings", "implement", "enter")
    if not (implement and implement.enter):
        fix = f"bind one, or run `{agister_command('init')}` to install a skill for each role"
        here.refuse("binds no skill", fix, kind="broken" if here.is_lost() else "missing")


def _check_remote_and_branch(top: Cursor, goals: Goals) -> None:
    if not re.fullmatch(r"[^\s:\0-][^\s:\0]*", goals.remote):
        top.at("remote").refuse("is not the name of a remote", "write a name such as origin")
    scope = {"goal": typecheck.named(("id", "issue", "slug"), "field")}
    top.seeing(**scope).at("branch").check_template(goals.branch)
    if "${" not in goals.branch:
        top.at("branch").refuse("gives every goal the same name", "put ${goal.id} in it")


def _check_access(here: Cursor, role: str, access: str | None) -> None:
    fixed = "read-write" if role == "implement" else "read-only"
    if role not in MAY_EDIT and access not in (None, fixed):
        here.refuse(f"{role} is always {fixed}", f"remove it; only {listing(MAY_EDIT)} may choose")


def _check_governance_as_reader(top: Cursor, goals: Goals) -> None:
    """Check that the agents can also judge without editing, as they do once the edits are spent."""
    if goals.roles.governance.access != "read-write" or "governance" not in goals.bindings:
        return
    process = as_reader(role_process(goals, "governance", top.service), top.service)
    reader, _ = embed_process(top.at("roles", "governance"), Ref("role", "governance"), process)
    for index, binding in enumerate(goals.bindings["governance"].enter):
        here = top.at("bindings", "governance", "enter", index)
        NodePlanner(here, "governance").call(reader, binding.agent, {})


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
        texts = {skill_of(binding): here.at(index, "skill").load("skill", binding.skill)}
        for place, name in enumerate(binding.context):
            if name.startswith(SKILL):
                text = here.at(index, "context", place).load("skill", name)
                texts[name.removeprefix(SKILL)] = text
            else:
                _check_path(here.at(index, "context", place), name)
        _check_params(here.at(index), binding, texts)
        NodePlanner(here.at(index), node).call(process, binding.agent, {})


def _check_params(here: Cursor, binding: Binding, skills: dict[str, str | None]) -> None:
    """Check the binding's params, and that each one which its skills name is among them."""
    scope = {"goal": typecheck.named(GOAL_FIELDS, "field"), "param": None}
    here.seeing(**scope).at("params").check_template(binding.params)
    for name, value in binding.params.items():
        if value is None or (isinstance(value, str) and is_blank(value)):
            fix = 'give it one, or take it from the goal, as in "${param.NAME}"'
            here.at("params", name).refuse("has no value", fix)
    if here.is_lost("params"):
        return
    # A skill that was written before bindings had params may mean these words literally.
    report = here.at("params").refuse if binding.params else here.at("skill").warn
    for skill, text in skills.items():
        for name in dict.fromkeys(_SKILLS_PARAM.findall(text or "")):
            if name not in binding.params:
                fix = "set it in the binding's params, or write $${ in the skill for a literal ${"
                report(f"the skill {skill} needs the param {name!r}", fix)


def skill_of(binding: Binding) -> str:
    return binding.skill.removeprefix(SKILL)
