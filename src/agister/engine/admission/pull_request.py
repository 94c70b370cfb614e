"""Admit the review of a pull request only if nothing in that would be run."""

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agister.common.advice import agister_command_in
from agister.common.errors import Fix, RunError
from agister.common.files import require_directory
from agister.engine.context import PendingRun
from agister.plan.expressions.evaluate import Text
from agister.plan.model import CallStep, CommandStep, Plan, steps_in
from agister.plan.servers.model import ROOT_VARIABLES, expanded
from agister.record.request import Request, ReviewedPullRequest
from agister.worktree.commit_files import CommitPath
from agister.worktree.git import find_repository

# These look for what they run, or for its packages, in the current directory.
_LAUNCHERS = re.compile(r"npx|npm|pnpm|pnpx|yarn|bunx?|deno|uvx?|poetry|pdm|hatch|pipenv|make|go")
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|perl|(?:ba|da|z)?sh")
_INLINE_CODE = re.compile(r"-[a-zA-Z]*[cemr]|--(?:eval|require|import)\b.*")


def pull_request_params(pull: ReviewedPullRequest, request: Request, plan: Plan) -> dict[str, Any]:
    """Return the params that the pull request gives the workflow."""
    if "base" not in plan.input.params:
        cause = f"workflow {plan.name} has no param `base`, so it cannot review a pull request"
        raise RunError("input", cause, "name one that has, such as code_review", field="workflow")
    if "base" in request.params:
        cause = "a pull request is compared with its own base"
        raise RunError("input", cause, Fix("leave out {option} base", "param"), field="params.base")
    return {"base": pull.merge_base, "goal": Text(pull.description)}


def require_commits(pull: ReviewedPullRequest, request: Request) -> None:
    """Refuse to go on from a run whose commits git has pruned, or that was made elsewhere."""
    commits = (pull.commit, pull.base_commit)
    directory = request.dir or request.cwd
    require_directory(Path(directory))
    repository = find_repository(Path(directory))
    if repository is None or not all(map(repository.commit, commits)):
        cause = f"the commits of pull request {pull.number} are not in this repository"
        again = agister_command_in(directory, "run", request.workflow, "--pr", pull.url)
        raise RunError("worktree", cause, f"fetch them with a new review: `{again}`")


def check_plan(run: PendingRun, plan: Plan, pull: ReviewedPullRequest) -> None:
    for step in steps_in(plan.steps):
        is_verified = isinstance(step, CallStep) and step.work.verification
        if step.writes or step.forks or is_verified or isinstance(step, CommandStep):
            cause = f"step {step.node} runs a command or changes files"
            why = "and a pull request is someone else's code"
            fix = "review it with a workflow that only reads"
            raise RunError("settings", f"{cause}, {why}", fix, field="workflow")
    files = CommitPath(run.workspace.root, pull.commit)
    for binding in (binding for call in plan.calls() for binding in call.bindings):
        profile = binding.profile
        _refuse_its_code(f"agent {profile.name}", profile.command, files)
        # Its own folder stays a relative path, as that will be the fork.
        env = run.programs.agent_env(profile.agent.env)
        env |= dict.fromkeys(ROOT_VARIABLES, ".")
        for server in binding.servers:
            filled = expanded(server.definition, env)
            if filled.command and not Path(filled.cwd or ".").is_absolute():
                words = (filled.command, *filled.args)
                _refuse_its_code(f"the MCP server {server.name}", words, files, filled.cwd or ".")
        can_execute = "process.execute" in binding.permissions.granted
        if can_execute and profile.adapter.CAPABILITIES.is_model and not binding.is_sandboxed:
            risk = "so the pull request's text could talk it into running its code"
            run.recorder.warn_once(f"agent {profile.name} has a shell and no `sandbox`, {risk}")


def _refuse_its_code(subject: str, words: Sequence[str], files: CommitPath, cwd: str = ".") -> None:
    if word := _word_that_finds_code(words, files / cwd):
        cause = f"{subject} is started with {word!r}, which could run the pull request's code"
        fix = "install it outside the repository, and name it by its full path"
        raise RunError("settings", cause, fix, Fix("choose another agent with {option}", "agent"))


def _word_that_finds_code(words: Sequence[str], folder: CommitPath) -> str | None:
    if os.sep in words[0] and not Path(words[0]).is_absolute():
        return words[0]
    awaits_script = False
    for word in words:
        name, is_flag = Path(word).name, word.startswith("-")
        is_local = _INLINE_CODE.fullmatch(word) if is_flag else not word.startswith(os.sep)
        if _LAUNCHERS.fullmatch(name) or (awaits_script and is_local):
            return word
        awaits_script = bool(_INTERPRETERS.fullmatch(name)) or (awaits_script and is_flag)
    values = (text for word in words[1:] for text in (word, word.partition("=")[2]))
    return next((text for text in values if text and _names_a_file(text, folder)), None)


def _names_a_file(text: str, folder: CommitPath) -> bool:
    if text.startswith(os.sep):
        return False
    top = posixpath.normpath(text).partition("/")[0]
    return (folder / text).is_file() or ("/" in text and (folder / top).is_dir())
