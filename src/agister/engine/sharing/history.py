"""Find a call that another variant has made from the very same start.

This differs from `--reuse`, since a run must end as it would have alone. So the steps before the
call must be the same too, which covers what they did outside the content. And a call that failed
is taken as failed: making it again would give the later variant a second try.
"""

import copy
from collections.abc import Mapping

from agister.common.errors import AgisterError
from agister.engine.context import PendingRun
from agister.engine.history import EarlierCall, EarlierFork, History
from agister.engine.replay.rebuild import Trees
from agister.engine.replay.reuse import ReuseHistory, own_differences
from agister.engine.sharing.side_effects import has_side_effects_recorded
from agister.engine.workspace.ignored_watch import IgnoredWatch
from agister.engine.workspace.workspace import Workspace
from agister.plan.model import BaseStep, CallStep, CouncilStep
from agister.plan.steps.output_readers import OutputReaders
from agister.record.model import Call, is_within
from agister.record.run_folder import RunFolder


class _Source(ReuseHistory):
    def open(self) -> None:
        self._trees = Trees(self._workspace, [self.source])

    def lookup(
        self, name: str, step: BaseStep, key: Mapping[str, str], *, reusable: bool
    ) -> EarlierCall | str:
        found = super().lookup(name, step, key, reusable=reusable)
        if isinstance(found, str):
            return found
        if other := self._other_step_before(name):
            return f"{other} was not the same"
        if not has_side_effects_recorded(found):
            return "what it did outside the content cannot be done again here"
        self._workspace.files.earlier.clear()  # those may be another source's
        self._read_file_changes()
        return found

    def _failure_stands(self, call: Call) -> bool:
        return call.result.error is not None and call.result.error.kind not in ("cancelled", "lost")

    def _other_step_before(self, name: str) -> str | None:
        """Name a step that came before the call in one of the two runs, and not so in the other."""
        here, theirs = self._recorder.record, [state.step for state in self.source.record.steps]
        before, started = theirs[: theirs.index(name)], {state.step for state in here.steps}
        for step in before:
            if (call := self._calls.get(step)) and _leads_to(call, name) and step not in started:
                return step
        for own in (call for call in here.calls if _leads_to(call, name)):
            if (other := self._calls.get(own.step)) is None:
                return own.step
            if own.kind == "call":
                is_same = own.made_by == (other.made_by or self.source.record.run_id)
            else:
                is_same = own.step in before and not own_differences(own.key, other.key)
            if not is_same:
                return own.step
        return None


def _leads_to(call: Call, step: str) -> bool:
    """Whether the call worked in the checkout of `step`, or in one that this was made from."""
    return is_within(step, call.workspace)


class SharedHistory(History):
    def __init__(self, run: PendingRun, ignored: IgnoredWatch, readers: OutputReaders) -> None:
        self._recorder = run.recorder
        self._sources: list[_Source] = []
        for name in run.request.shares or ():
            try:
                source = RunFolder.find(run.store, name)
                self._sources.append(_Source(run, source, ignored, readers))
            except AgisterError as error:
                run.recorder.warn(f"no call is shared with {name}: {error.cause}")

    def open(self) -> None:
        """Read the sources' patches, once the workspace is open."""
        for source in self._sources:
            source.open()

    def in_fork(self, workspace: Workspace, resumed: EarlierFork | None) -> History:
        forked = copy.copy(self)
        forked._sources = [source.in_fork(workspace, None) for source in self._sources]
        return forked

    def lookup(
        self, name: str, step: BaseStep, key: Mapping[str, str], *, reusable: bool
    ) -> EarlierCall | str | None:
        if not (isinstance(step, CallStep) and self._sources):
            return None
        councils = (s.step for s in self._recorder.record.steps if s.kind == CouncilStep.kind)
        if any(is_within(name, council) for council in councils):
            return "a council's calls are not shared"
        if step.reusable and not reusable:
            return "a later step goes on in its session, or it is inside a step with reuse: false"
        found: EarlierCall | str | None = None
        for source in self._sources:
            if isinstance(found := source.lookup(name, step, key, reusable=reusable), EarlierCall):
                break
        return found

    def is_shared(self, call: Call) -> bool:
        return True
