"""`--continue`: go on in the session of an earlier run's one call."""

from pathlib import Path

from agister.common.errors import Fix, RunError
from agister.common.files import file_digest
from agister.common.text import listing
from agister.common.vocabulary import ErrorClass
from agister.engine.admission.links import earlier_run
from agister.engine.agent.session import AgentSession
from agister.engine.context import PendingRun
from agister.engine.finish import CHANGES
from agister.engine.history import EarlierCall
from agister.engine.replay.resume import runs_after
from agister.plan.model import CallStep, Plan
from agister.record.model import LIVE, Artifact, Record
from agister.record.run_folder import DamagedFile, RunFolder


def _refusal(kind: ErrorClass, cause: str, *fixes: str | Fix) -> RunError:
    fixes = fixes or ("start a fresh run",)
    return RunError(kind, f"cannot continue: {cause}", *fixes, field="continue")


class Continuation:
    def __init__(self, run: PendingRun, plan: Plan, name: str) -> None:
        self._run = run
        step, *others = plan.steps
        if others or not isinstance(step, CallStep):
            cause = f"workflow {plan.name} has several calls or steps; only one call can go on"
            raise _refusal("link", cause)
        if step.work.process.session != "resumable":
            cause = f"process {step.work.name} is fresh-only"
            raise _refusal("link", cause, "give it session: resumable")
        self.latest = latest = _latest_in_session(run, earlier_run(run, "continue", name))
        if latest.request.worktree:
            cause = f"run {latest.run_id} worked in a fork, which no other run can enter"
            raise _refusal("link", cause)
        if run.request.worktree:
            cause = "a session cannot go on in a fork"
            raise _refusal("link", cause, Fix("leave out {option}", "worktree"))
        if step.sandbox is None and any(call.sandbox for call in latest.calls):
            cause = f"run {latest.run_id} worked in a sandbox, and this one would not"
            raise _refusal("link", cause, Fix("pass {option}", "sandbox"))
        if latest.status in LIVE:
            raise _refusal("link", f"run {latest.run_id} has not finished", "wait for it")
        if len(latest.calls) != 1 or not latest.calls[0].turns or latest.in_place is None:
            raise _refusal("link", f"run {latest.run_id} is not one call that reached its agent")
        call, profile = latest.calls[0], step.binding.profile
        now = (step.work.name, profile.name, profile.agent.runtime)
        if (call.process or call.step, call.agent, call.runtime) != now:
            was = f"run {latest.run_id} was {call.process} on agent {call.agent} ({call.runtime})"
            fix = f"continue it with workflow {latest.workflow}, on that agent"
            raise _refusal("link", was, fix)
        if profile.adapter.CAPABILITIES.keeps_session and call.provider_session_id is None:
            raise _refusal("link", f"run {latest.run_id} ended before its session began")
        place, repository = latest.in_place, run.workspace.repository
        here = (str(run.workspace.root), repository and str(repository.common_dir))
        if (place.path, place.repository) != here:
            cause = f"run {latest.run_id} worked in {place.path}"
            raise _refusal("worktree", cause, "run there", Fix("name it with {option}", "dir"))
        self._call = call

    def check_content(self) -> None:
        """Require the worktree to be as the earlier run left it.

        The new run's patch then starts where the session's first run started.
        """
        workspace, latest, call = self._run.workspace, self.latest, self._call
        if not call.pinned or latest.in_place is None:
            return
        if workspace.head != call.head:
            revision = (call.head or "")[:12]
            cause = f"HEAD has moved since run {latest.run_id}, which worked on {revision}"
            raise _refusal("worktree", cause)
        first, left = latest.in_place.content.before, latest.in_place.content.after
        patch = latest.result.artifacts.get(CHANGES)
        if left is None or latest.status == "lost" or (patch is None and left != first):
            raise _refusal("worktree", f"run {latest.run_id} did not capture what it left")
        path = self._checked(patch) if patch else None
        # The earlier run's trees went with its scratch files, so they are made again.
        began_clean = workspace.content.of_commit(call.head) == first
        if workspace.logical != left:
            cause = f"the worktree no longer holds exactly what run {latest.run_id} left"
            if first and began_clean:
                was = workspace.objects.apply(first, path) if path else first
                cause += f" ({listing(workspace.changed(was, workspace.logical), 5)})"
            raise _refusal("worktree", cause, "undo the changes since, or start a fresh run")
        if path and not began_clean:
            first = workspace.objects.apply(left, path, reverse=True)
        workspace.initial = first

    def _checked(self, patch: Artifact) -> Path:
        path = self._run.store.folder(self.latest.run_id) / patch.path
        if not path.is_file() or file_digest(path) != patch.digest:
            raise _refusal("link", f"{path} is not as run {self.latest.run_id} recorded it")
        return path

    def session(self) -> AgentSession:
        stored = RunFolder(self.latest, self._run.store.folder(self.latest.run_id))
        try:
            return AgentSession().after(self._run.recorder.run_id, EarlierCall(self._call, stored))
        except DamagedFile as damage:
            raise _refusal("link", f"the conversation is damaged: {damage}") from None


def _latest_in_session(run: PendingRun, latest: Record) -> Record:
    """Follow the runs that continued this one, and return the last."""
    for record in runs_after(run.store, latest.run_id):
        link = record.links.get("continued_from")
        took_part = record.status in LIVE or any(call.turns for call in record.calls)
        is_own = record.run_id == run.recorder.run_id
        if link and link.run == latest.run_id and took_part and not is_own:
            latest = record
    return latest
