"""Build the request for each kind of invocation, with its generated workflow."""

import json
from collections.abc import Mapping
from pathlib import Path

import msgspec

from agister.delivery.git import head_of
from agister.delivery.goals.config import GoalSettings
from agister.delivery.goals.model import Goal
from agister.delivery.goals.runs.binding_inputs import inputs_of, skills_of
from agister.delivery.goals.runs.prompts import Json, context_of, role_prompt, schema_of
from agister.delivery.goals.transitions import has_edits_left
from agister.delivery.goals.workflow import params_for
from agister.plan.documents.roles import MAY_EDIT, role_at, step_at
from agister.plan.model import Plan
from agister.record.request import Request
from agister.settings.formats.goals import Binding

Env = Mapping[str, str]

# Puts back the tracked files that a setup rewrote, in submodules too. The index is built anew, as
# a setup may have staged a change or hidden it with skip-worktree. Other files keep their times.
_RESTORE_FILES = (
    "git -c core.sparseCheckout=false read-tree --no-recurse-submodules HEAD"
    " && { git update-index -q --refresh >/dev/null; git checkout-index --all --force -u; }"
)
_RESTORE = (
    f"{_RESTORE_FILES} && if test -f .gitmodules; then git submodule -q foreach --recursive"
    f" 'git update-ref --no-deref HEAD $sha1 && {_RESTORE_FILES}'; fi"
)
# Keeps bytecode that git does not ignore out of the commit.
_WRITER_ENV = {"PYTHONDONTWRITEBYTECODE": "1"}


def may_edit(goal: Goal, settings: GoalSettings, role: str) -> bool:
    """Whether a Plan or Governance binding may edit in this round."""
    is_given = role in MAY_EDIT and settings.processes[role].workspace.access == "read-write"
    return is_given and (role == "plan" or has_edits_left(goal))


def binding_request(
    goal: Goal, settings: GoalSettings, binding: Binding, status: str, on: str, env: Env
) -> Request:
    role, step, round = role_at(status, on), step_at(status, on), goal.round
    edits, defined = may_edit(goal, settings, role), settings.processes[role]
    if role == "governance" and not edits and defined.workspace.access == "read-write":
        defined = settings.governance_as_reader
    candidate = None if role in ("plan", "implement") or edits else round.commit
    commit = candidate or head_of(goal.root)
    name, context = f"goal.{step}", context_of(goal, role) | inputs_of(goal, binding)
    process = msgspec.to_builtins(defined) | {
        "prompt": name,
        "skills": skills_of(binding),
        "input": _input(goal, step, commit, context),
        "output": {"format": "json", "schema": name, "max_repairs": 2},
    }
    del process["extends"]  # even a null one is read as naming a base
    process["env"] = _literal(env)
    if role == "implement" or edits:
        process["env"] |= _WRITER_ENV
    else:  # only a writer may commit
        process["workspace"] |= {"revision": "commit", "clean": bool(candidate)}
    documents = {
        f"prompts/{name}.md": role_prompt(role, binding, may_edit=edits),
        f"schemas/{name}.json": json.dumps(
            schema_of(role, goal, commit, binding.may_ask, may_edit=edits)
        ),
    }
    if role == "implement" and settings.verification.max_attempts > 1:  # else one check suffices
        process["verify"], process["workspace"]["clean"] = settings.verify, True
        documents |= _without_baseline(settings)
    documents[f"processes/{name}.yaml"] = _text(process)
    call = {"node": step, "uses": f"process:{name}", "agent": binding.agent}
    request = _request(goal, step, goal.root, {"call": call})
    request.documents = documents | request.documents
    request.params, request.allow_dirty = context, not candidate
    request.agent_subpath = settings.agent_subpath
    return request


def workflow_request(goal: Goal, settings: GoalSettings, plan: Plan, env: Env) -> Request:
    """Build the first request for the goal's own workflow, within Implement's stated limits."""
    params, texts = params_for(goal, plan.input.params)
    return Request(
        workflow=plan.name,
        params=params,
        text_params=texts,
        cwd=str(goal.root),
        confined=goal.confined,
        allow_dirty=True,
        full_review=True,
        timeout=settings.roles.implement.timeout,
        max_cost_usd=settings.roles.implement.max_cost_usd,
        documents=_without_baseline(settings),
        settings_dir=goal.directory,
        agent_subpath=settings.agent_subpath,
        env={**env, **_WRITER_ENV},
    )


def _without_baseline(settings: GoalSettings) -> dict[str, str]:
    """Override the goal's verify document, since a goal may well start from work that fails."""
    return {f"verifies/{settings.verify.removeprefix('verify:')}.yaml": _text({"baseline": False})}


def _input(goal: Goal, step: str, commit: str, context: dict[str, str]) -> Json:
    """Declare the call's input. Free text goes in params, which are never expanded."""
    round = goal.round
    values: Json = {"commit": {"source": "git.revision", "rev": commit}}
    values |= {name: {"source": "param"} for name in context}
    if round.base and round.base != commit:
        values["diff"] = {"source": "git.diff", "base": round.base, "head": commit}
    return {
        "instruction": f"This is the {step} step in round {round.number} of goal {goal.goal_id}.",
        "params": {name: {} for name in context},
        "values": values,
    }


def setup_request(goal: Goal, settings: GoalSettings, root: Path, env: Env) -> Request:
    return _request(goal, "setup", root, {"steps": [_setup_step(settings, env)]})


def _setup_step(settings: GoalSettings, env: Env) -> Json:
    step: Json = {"node": "setup", "run": settings.setup, "timeout": settings.setup_timeout}
    step["sandbox"] = msgspec.to_builtins(settings.setup_sandbox or None)
    return step | {"env": _literal(env), "access": "read-write", "reuse": False}


def verify_request(
    goal: Goal, settings: GoalSettings, root: Path, setup_env: Env, env: Env
) -> Request:
    """Set up `root`, then check it. The run completes whether they pass or fail."""
    verification, round = settings.verification, goal.round
    values: Json = {}
    if verification.protect:
        changes = {"source": "git.changed_files", "base": round.base, "head": round.commit}
        values = {"changed": changes, "unprotected": changes | {"exclude": verification.protect}}
    steps = _check_steps(settings, setup_env, env)
    return _request(goal, "verify", root, {"input": {"values": values}, "steps": steps})


def trial_request(
    goal: Goal, settings: GoalSettings, root: Path, setup_env: Env, env: Env
) -> Request:
    """Set up `root`, then run the check to see it start. The goal may be to mend its timeout."""
    *before, check = _check_steps(settings, setup_env, env)
    steps = [*before, check | {"node": "trial", "on_failure": "continue"}]
    return _request(goal, "trial", root, {"steps": steps})


def _check_steps(settings: GoalSettings, setup_env: Env, env: Env) -> list[Json]:
    verification = settings.verification
    step: Json = {"node": "verify", "run": verification.command, "timeout": verification.timeout}
    step["env"] = _literal(env) | verification.env
    step["sandbox"] = msgspec.to_builtins(verification.sandbox or None)
    step |= {"access": "read-write", "check": False, "reuse": False}
    if settings.setup is None:
        return [step]
    passed: Json = {"if": "steps.setup.output.exit_code == 0"}
    restore = {"node": "restore", "run": _RESTORE, "access": "read-write", "reuse": False}
    restore["sandbox"] = False  # it writes the index, and runs only git
    return [_setup_step(settings, setup_env) | {"check": False}, restore | passed, step | passed]


def _literal(env: Env) -> dict[str, str]:
    return {name: value.replace("${", "$${") for name, value in env.items()}


def _request(goal: Goal, step: str, root: Path, workflow: Json) -> Request:
    return Request(
        workflow=f"goal.{step}",
        cwd=str(root),
        allow_dirty=True,
        settings_dir=goal.directory,
        documents={f"workflows/goal.{step}.yaml": _text(workflow)},
    )


def _text(document: Json) -> str:
    return json.dumps(document, ensure_ascii=False, indent=1)
