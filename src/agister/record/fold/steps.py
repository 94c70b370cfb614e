"""The part of the fold that follows a run's steps, reuse, worktree and control messages."""

from datetime import datetime

from agister.record import events as e
from agister.record.aims import EXACT
from agister.record.approvals import approval_of
from agister.record.model import (
    LIVE,
    Approval,
    Child,
    ContentIds,
    Miss,
    Record,
    Reuse,
    StepState,
    Timing,
)


def until(timing: Timing, ended: str) -> Timing:
    elapsed = datetime.fromisoformat(ended) - datetime.fromisoformat(timing.started)
    return Timing(timing.started, ended, round(elapsed.total_seconds(), 3))


class StepFold:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._steps: dict[str, StepState] = {}
        self._children: dict[str, Child] = {}
        self._waiting: dict[str, Approval] = {}  # by step
        self._waiting_tools: dict[str, Approval] = {}  # by id

    def is_open(self, step: str) -> bool:
        return self._steps[step].status == "running"

    def apply(self, event: e.Event) -> None:
        step = event.step or ""
        self._follow_steps(event, step)
        self._follow_reuse(event, step)
        self._follow_worktree(event)
        self._follow_tool_approvals(event, step)
        self._follow_control(event, step)

    def _follow_steps(self, event: e.Event, step: str) -> None:
        match event:
            case e.StepStarted():
                self._steps[step] = StepState(step, event.kind)
                self._record.steps.append(self._steps[step])
            case e.ChildStarted():
                child = Child(
                    step=step,
                    workflow=event.workflow,
                    params=event.params,
                    timing=Timing(event.time),
                )
                self._children[step] = child
                self._record.children.append(child)
            case e.InputsResolved() if step in self._children:
                self._children[step].inputs = event.inputs
            case e.StepEnded():
                self._end(step, event)
            case e.StepReused():
                self._steps[step].status = event.call.status
            case e.StepTolerated():  # an item of a for_each is tolerated, but is no step
                if step not in self._steps:
                    self._steps[step] = StepState(step, "item", "failed")
                    self._record.steps.append(self._steps[step])
                self._steps[step].tolerated = True
            case e.StepReverted():
                self._steps[step].reverted = True
            case e.RunFinished():
                for name in filter(self.is_open, self._steps):
                    self._end(name, e.StepEnded(event.status, event.error, None, time=event.time))

    def _end(self, step: str, event: e.StepEnded) -> None:
        self._steps[step].status = event.status
        if child := self._children.pop(step, None):
            child.status, child.output = event.status, event.output
            child.timing = until(child.timing, event.time)

    def _follow_reuse(self, event: e.Event, step: str) -> None:
        result = self._record.result
        match event:
            case e.RunAdmitted():
                if link := event.links.get("resumed_from") or event.links.get("reused_from"):
                    result.reuse = Reuse(link.run)
            case e.RunResumed():
                self._record.carried = event.carried
            case e.StepReused() if result.reuse:
                if event.call.kind == "call":
                    result.reuse.calls += 1
                elif event.call.kind == "command":
                    result.reuse.commands += 1
                if event.call.saved:
                    result.reuse.saved = result.reuse.saved.plus(event.call.saved)
            case e.ReuseMissed() if result.reuse:
                result.reuse.misses.append(Miss(step, event.reason))

    def _follow_worktree(self, event: e.Event) -> None:
        """Keep `content.after` and `head_after` at what was last seen on disk."""
        place = self._record.in_place
        if place is None:
            return
        first = place.content.before
        match event:
            case e.StepEnded(content=str(), workspace=None) | e.WorktreeSeen(workspace=None):
                place.content, place.head_after = ContentIds(first, event.content), event.head
            case e.RunFinished() if event.status != "lost":
                place.content, place.head_after = ContentIds(first, event.content), event.head
            case e.WorktreeMoved(workspace=None):
                place.content = ContentIds(first, event.after)
            case e.ContentChanged():
                self._record.transitions.append(event.transition)
            case e.FilesSetAside(workspace=None):
                place.set_aside = [*place.set_aside, *event.paths]

    def _follow_tool_approvals(self, event: e.Event, step: str) -> None:
        waiting = self._waiting_tools
        match event:
            case e.ToolApprovalRequested():
                waiting[event.id] = approval_of(event)
                self._record.tool_approvals.append(waiting[event.id])
            case e.ToolApprovalEnded() if event.id in waiting:
                approval = waiting.pop(event.id)
                approval.decision, approval.reason = event.decision, event.reason
                if event.edited_args is not None:
                    approval.edited_args = event.edited_args
            case e.StepEnded() | e.RunFinished():
                what = "step" if step else "run"
                for key in [key for key, each in waiting.items() if step in ("", each.step)]:
                    approval = waiting.pop(key)
                    approval.decision, approval.reason = "expired", f"the {what} ended first"

    def _release(self, targets: list[str]) -> None:
        record = self._record
        record.held = [name for name in record.held if name not in targets]
        for name in targets:
            record.hold_ids.pop(name, None)

    def _follow_control(self, event: e.Event, step: str) -> None:
        record = self._record
        match event:
            case e.ApprovalRequested() if not isinstance(event, e.ToolApprovalRequested):
                self._waiting[step] = approval_of(event)
                record.approvals.append(self._waiting[step])
            case e.ApprovalAnswered():
                approval = self._waiting.pop(step)
                approval.decision, approval.reason = event.decision, event.reason
            case e.StepEnded():
                self._waiting.pop(step, None)
                self._release([EXACT + step])  # a hold on one call ends with it
            case e.RunPaused() | e.RunUnpaused() | e.RunFinished():
                record.paused = isinstance(event, e.RunPaused)
                self._release(record.held if isinstance(event, e.RunFinished) else [])
            case e.StepHeld():
                record.held = [*dict.fromkeys((*record.held, event.target))]
                if event.intercept_id:
                    record.hold_ids[event.target] = event.intercept_id
            case e.StepsReleased():
                self._release(event.targets)
            case e.MessageReceived():
                record.messages.append(event.message)
        if record.status in LIVE:
            is_paused = record.paused or self._waiting or self._waiting_tools
            record.status = record.result.status = "paused" if is_paused else "running"
