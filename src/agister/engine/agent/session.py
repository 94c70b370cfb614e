"""What an agent already knows, rebuilt from the record."""

from msgspec import Struct, structs

from agister.common.errors import AgisterError
from agister.engine.agent import prompts
from agister.engine.history import EarlierCall
from agister.engine.workspace.workspace import Workspace
from agister.record.model import Record
from agister.record.request import Request
from agister.record.store import Store
from agister.runtimes.protocol import Usage


class AgentSession(Struct):
    id: str | None = None
    totals: Usage | None = None
    transcript: str = ""  # stands in for a session that cannot be resumed
    agent: str | None = None
    made_by: str | None = None  # another run, if that took its last turn
    last_turn: str = ""  # when that turn started
    needs: str | None = None  # in a dry run, the step that would have to run first
    opened_by: str | None = None  # the last run in which a person had it open

    def after(self, run_id: str, recorded: EarlierCall) -> "AgentSession":
        """Return this session as it is after a recorded call has gone on in it."""
        call, source = recorded
        if not call.turns:
            return self
        transcript, totals = source.text(call.history) or self.transcript, self.totals
        for turn in call.turns:
            if not turn.resumed:
                transcript, totals = "", None
            transcript += prompts.answered(source.text(turn.message), source.text(turn.answer))
            if cost := turn.session_cost:
                totals = Usage(cost.usd, cost.tokens.input, cost.tokens.cached, cost.tokens.output)
        last, made_by = call.turns[-1], call.made_by or source.record.run_id
        other = None if made_by == run_id else made_by
        started, session = last.timing.started, last.provider_session_id
        opened_by = call.opened_by  # its words stay in the session, and in no transcript
        return AgentSession(
            session, totals, transcript, call.agent, other, started, None, opened_by
        )

    def usable_by(
        self, agent: str, store: Store, workspace: Workspace, request: Request
    ) -> "AgentSession":
        """Return a copy for that agent. It keeps its id only if the provider can resume it."""
        later = self._later_runs(store, workspace, request) if self.id else []
        # A reuse stands for a fresh run, which would not have heard what a person said since.
        goes_on = request.reuse is None or request.resume is not None
        is_usable = later is not None and all(
            goes_on and run.request.interactive and not run.request.worktree for run in later
        )
        if self.id and (agent != self.agent or not is_usable):
            return structs.replace(self, id=None, totals=None, opened_by=None)
        return structs.replace(self, opened_by=later[0].run_id if later else self.opened_by)

    def _later_runs(
        self, store: Store, workspace: Workspace, request: Request
    ) -> list[Record] | None:
        """Return the runs with a later turn in the provider's session, newest first.

        None means that the session is from another folder, or that this cannot be told.
        """
        made_by = self.made_by
        if not made_by:
            return []
        try:
            maker = store.read(made_by)
        except AgisterError:
            return None
        same_folder = maker.request.agent_subpath == request.agent_subpath
        if not (same_folder and workspace.is_where_it_worked(maker)):
            return None
        later = []
        for run_id in store.ids(since=made_by):
            try:
                record = store.read(run_id)
            except AgisterError:
                return None  # that run may have gone on in it
            turns = (turn for call in (*record.calls, *record.running) for turn in call.turns)
            own = (turn for turn in turns if turn.provider_session_id == self.id)
            if any(turn.timing.started > self.last_turn for turn in own):
                later.append(record)
        return later
