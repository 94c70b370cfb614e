"""The request of `agister runs open`: which call is meant, and where its session can go on."""

from pathlib import Path

from msgspec import structs

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, Fix, RunError
from agister.common.text import suggest
from agister.engine.history import EarlierCall
from agister.engine.interactive.earlier import sessions_on
from agister.engine.interactive.model import SessionPlan
from agister.engine.project import project_for
from agister.engine.replay.request import original_request
from agister.engine.replay.resume import successor_of
from agister.operations.interactive.agents import (
    plan_for,
    require_terminal_program,
    sandbox_refusal,
)
from agister.operations.last_run import run_to_open
from agister.record.aims import names_step
from agister.record.model import LIVE, Call, Record, call_to_open, fork_named
from agister.record.request import Interactive, Request
from agister.record.run_folder import RunFolder
from agister.record.store import Store


def open_request(
    store: Store, name: str, step: str | None, *, wait: bool, no_sandbox: bool
) -> tuple[Request, SessionPlan]:
    record = _latest(store, name)
    record, call = _after_forked_sessions(store, record, _call_named(record, step))
    stored = RunFolder(record, store.folder(record.run_id))
    was = original_request(stored)
    if was.pull_request:
        cause = f"run {record.run_id} reviewed a pull request, whose code a session could run"
        raise RunError("link", cause, "read its report instead")
    if was.interactive and was.settings_dir and not Path(was.dir or was.cwd).is_dir():
        # The goal has ended, and its worktree is gone. The fork needs only the same repository.
        was = structs.replace(was, cwd=was.settings_dir, dir=None)
    if not Path(was.dir or was.cwd).is_dir():
        cause = f"run {record.run_id} worked in {was.dir or was.cwd}, which is gone"
        raise RunError("worktree", cause, "put it back", "begin a new session elsewhere")
    plan = plan_for(project_for(was, store.home), call.agent or "")
    _require_session(record, call, plan)
    if call.sandbox and not no_sandbox:
        raise sandbox_refusal(f"{call.step} worked in a sandbox")
    fork = fork_named(record, call.workspace) if call.workspace else None
    # Only a goal's runs read their settings elsewhere. Nothing may change what those left.
    needs_fork = was.settings_dir is not None
    if fork:
        is_to_be_resumed = record.status != "completed" and not was.interactive
        needs_fork |= not (is_to_be_resumed and Path(fork.path).is_dir())
    request = Request(
        workflow="open",
        cwd=was.cwd,
        dir=was.dir,
        wait=wait,
        worktree=needs_fork,
        documents=was.documents,
        settings_from=was.settings_from,
        settings_dir=was.settings_dir,
        agent_subpath=was.agent_subpath,
        env=was.env,
        interactive=Interactive(opens=record.run_id, step=call.step),
    )
    return request, plan._replace(opened=EarlierCall(call, stored), fork=fork)


def _latest(store: Store, name: str) -> Record:
    """Return the named run, or the last one that resumed it. Raises while that is live."""
    record = store.read(run_to_open(store, name))
    if record.status == "refused" and record.request.resume:
        record = store.read(record.request.resume)
    session = record.request.interactive
    if session and session.opens and not record.forks:  # it left all in that run's own place
        record = store.read(session.opens)
    while successor := successor_of(store, record.run_id):
        record = successor
    return _ended(record)


def _after_forked_sessions(store: Store, record: Record, call: Call) -> tuple[Record, Call]:
    """Follow the sessions that opened the call in a fork, so that their work is there again."""
    for later in reversed(sessions_on(store, record.run_id, in_own_fork=True)):
        session = later.request.interactive
        if session and session.step == call.step and _ended(later).calls and later.calls[0].turns:
            return _after_forked_sessions(store, later, later.calls[0])
    return record, call


def _ended(record: Record) -> Record:
    if record.status in LIVE:
        cause = f"run {record.run_id} is {record.status}, so its sessions are in use"
        cancel = agister_command("runs", "cancel", record.run_id)
        raise RunError("in_use", cause, "wait for its end", f"stop it first with `{cancel}`")
    return record


def _call_named(record: Record, step: str | None) -> Call:
    """Return the call of that full name, or else the last one that the name fits."""
    calls = [call for call in record.calls if call.turns]
    if not calls:
        cause = f"no agent was called in run {record.run_id}, so it has no session"
        raise RunError("link", cause, "name another run", field="run_id")
    if step is None:
        return call_to_open(record) or calls[-1]
    exact = [call for call in calls if call.step == step]
    if fitting := exact or [call for call in calls if names_step(step, call.step)]:
        return fitting[-1]
    names = [call.step for call in calls]
    cause = f"run {record.run_id} called no agent at {step!r}"
    raise AgisterError(cause, suggest(step, names), field="step")


def _require_session(record: Record, call: Call, plan: SessionPlan) -> None:
    agent = plan.profile.agent
    if agent.runtime != call.runtime:
        cause = f"{call.step} ran on {call.runtime}, and agent {call.agent} now has {agent.runtime}"
        raise RunError("settings", cause, "give the agent its earlier runtime")
    require_terminal_program(plan, Fix("name another agent's call with {option}", "step"))
    if call.provider_session_id is None and not record.request.interactive:
        cause = f"{call.step} of run {record.run_id} ended before its session began"
        raise RunError("link", cause, "name another run or step")
