"""What an agent already knows, rebuilt from the record."""

from msgspec import Struct, structs

from agister.common.errors import AgisterError
from agister.engine.agent import prompts
from agister.engine.context import RunContext
from agister.engine.replay.rebuild import EarlierCall
from agister.runtimes.protocol import Usage


class Session(Struct):
    id: str | None = None
    totals: Usage | None = None
    transcript: str = ""  # stands in for a session that cannot be resumed
    agent: str | None = None
    made_by: str | None = None  # another run, if that took its last turn
    last_turn: str = ""  # when that turn started
    needs: str | None = None  # in a dry run, the step that would have to run first

    def after(self, run: RunContext, recorded: EarlierCall) -> "Session":
        """This session once a call has gone on in it."""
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
        other = None if made_by == run.id else made_by
        return Session(
            last.provider_session_id, totals, transcript, call.agent, other, last.timing.started
        )

    def usable_by(self, run: RunContext, agent: str) -> "Session":
        """A copy, which has lost its id unless the provider's session ends where this one does."""
        if self.id and (
            agent != self.agent or (self.made_by and not self._is_untouched(run, self.made_by))
        ):
            return structs.replace(self, id=None, totals=None)
        return structs.replace(self)

    def _is_untouched(self, run: RunContext, made_by: str) -> bool:
        try:
            maker = run.history.read(made_by)
        except AgisterError:
            return False
        same_folder = maker.request.agent_subpath == run.request.agent_subpath
        if not (same_folder and run.is_same_worktree(maker.in_place)):
            return False
        for run_id in run.history.ids(since=made_by):
            try:
                record = run.history.read(run_id)
            except AgisterError:
                return False  # that run may have gone on in it
            turns = (turn for call in (*record.calls, *record.running) for turn in call.turns)
            if any(
                t.provider_session_id == self.id and t.timing.started > self.last_turn
                for t in turns
            ):
                return False
        return True
