"""What an agent already knows, rebuilt from the record."""

from msgspec import Struct, structs

from agister.common.errors import AgisterError
from agister.engine.agent import prompts
from agister.engine.history import EarlierCall
from agister.engine.workspace.workspace import Workspace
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
        return AgentSession(
            last.provider_session_id, totals, transcript, call.agent, other, last.timing.started
        )

    def usable_by(
        self, agent: str, store: Store, workspace: Workspace, subpath: str | None
    ) -> "AgentSession":
        """Return a copy for that agent. It keeps its id only if the provider can resume it."""
        if self.id and (agent != self.agent or not self._is_untouched(store, workspace, subpath)):
            return structs.replace(self, id=None, totals=None)
        return structs.replace(self)

    def _is_untouched(self, store: Store, workspace: Workspace, subpath: str | None) -> bool:
        """Tell whether the provider's session is from this folder, and has had no later turn."""
        made_by = self.made_by
        if not made_by:
            return True
        try:
            maker = store.read(made_by)
        except AgisterError:
            return False
        same_folder = maker.request.agent_subpath == subpath
        if not (same_folder and workspace.is_where_it_worked(maker)):
            return False
        for run_id in store.ids(since=made_by):
            try:
                record = store.read(run_id)
            except AgisterError:
                return False  # that run may have gone on in it
            turns = (turn for call in (*record.calls, *record.running) for turn in call.turns)
            own = (turn for turn in turns if turn.provider_session_id == self.id)
            if any(turn.timing.started > self.last_turn for turn in own):
                return False
        return True
