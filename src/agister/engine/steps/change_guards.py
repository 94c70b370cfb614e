"""The checks that run after each call and command, on what it changed."""

from typing import NamedTuple

from agister.common.errors import RunError
from agister.common.text import listing
from agister.engine.agent.verification import committed_error
from agister.engine.recorder import Recorder
from agister.engine.workspace.workspace import Workspace
from agister.plan.model import BaseStep
from agister.record import events


class StepEffects(NamedTuple):
    step: BaseStep
    name: str
    pins: bool  # whether its process pins the revision
    head_before: str | None
    changed: list[str]


def _head_stayed(effects: StepEffects, recorder: Recorder, workspace: Workspace) -> None:
    if effects.pins and workspace.has_left(effects.head_before):
        recorder.emit(events.WorktreeCommitted(effects.head_before, workspace.head), effects.name)
        raise committed_error(effects.head_before, workspace.head, workspace.root)


def _reader_changed_nothing(effects: StepEffects, recorder: Recorder, workspace: Workspace) -> None:
    if effects.step.writes or not effects.changed:
        return
    cause = f"the worktree changed while this reader ran ({listing(effects.changed)})"
    if effects.pins:
        raise RunError("content_changed", cause, "run it again while nothing else writes there")
    if effects.step.kind == "command":
        recorder.warn(f"{cause}; if the command writes, give it access: read-write", effects.name)
    else:
        recorder.warn(f"{cause}, so its answer may be out of date", effects.name)


# Each may warn, or raise RunError to fail the step. They run off the event loop, so may use git.
_GUARDS = (_head_stayed, _reader_changed_nothing)


def check_step(effects: StepEffects, recorder: Recorder, workspace: Workspace) -> None:
    for guard in _GUARDS:
        guard(effects, recorder, workspace)
