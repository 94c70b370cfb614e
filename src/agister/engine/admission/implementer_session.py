"""`runs fix`: take up the implementer's session, or say why the fix has a fresh one."""

from agister.common.errors import AgisterError
from agister.engine.agent.session import AgentSession
from agister.engine.context import PendingRun
from agister.engine.history import EarlierCall
from agister.plan.model import Plan
from agister.record.request import FixOf
from agister.record.run_folder import RunFolder


def implementer_session(run: PendingRun, plan: Plan, fix: FixOf) -> AgentSession:
    """Unlike `--continue`, this asks nothing of the worktree: a person may have edited it."""
    for warning in fix.warnings:
        run.recorder.warn(warning)
    if fix.implementer is None or fix.step is None:
        return AgentSession()
    profile = next(plan.calls()).binding.profile
    fresh = f"so agent {profile.name} fixes it in a fresh session"
    try:
        source = RunFolder.find(run.store, fix.implementer)
        session = _session_after(run, source, fix.step)
    except AgisterError:
        run.recorder.warn(f"the conversation of run {fix.implementer} cannot be read, {fresh}")
        return AgentSession()
    call = next(call for call in source.record.calls if call.step == fix.step)
    usable = session.usable_by(profile.name, run.store, run.workspace, run.request)
    if (call.agent, call.runtime) != (profile.name, profile.agent.runtime):
        cause = f"run {fix.implementer} was on agent {call.agent} ({call.runtime})"
    elif not (session.id and profile.adapter.CAPABILITIES.keeps_session):
        cause = f"run {fix.implementer} has no session that {call.runtime} can resume"
    elif usable.id is None:
        cause = f"the session of run {fix.implementer} is from another folder, or has gone on since"
    else:
        return session
    run.recorder.warn(f"{cause}, {fresh}, which is given the conversation so far")
    session.id = session.totals = None
    return session


def _session_after(run: PendingRun, source: RunFolder, step: str) -> AgentSession:
    """Replay the calls of that run which share the step's session, as each holds only its turns."""
    calls = source.record.calls
    last = next(call for call in calls if call.step == step)
    session = AgentSession()
    for call in calls[: calls.index(last) + 1]:
        is_shared = last.provider_session_id == call.provider_session_id is not None
        if is_shared or call is last:
            session = session.after(run.recorder.run_id, EarlierCall(call, source))
    return session
