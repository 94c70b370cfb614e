"""The parts of a run. Steps get them all, and pass on only those that a collaborator needs."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from agister.engine.control import Control
from agister.engine.forks.folders import ForkFolders
from agister.engine.history import History
from agister.engine.images.given import GivenImage
from agister.engine.inputs import InputSources
from agister.engine.limits import Limits
from agister.engine.overrides import TestOverrides
from agister.engine.programs import Programs
from agister.engine.recorder import Recorder
from agister.engine.workspace.command_inputs import CommandInputs
from agister.engine.workspace.content_tracker import ContentTracker
from agister.engine.workspace.ignored_watch import IgnoredWatch
from agister.engine.workspace.workspace import Workspace
from agister.plan.steps.output_readers import OutputReaders
from agister.record.request import Request
from agister.record.store import Store
from agister.settings.formats.guards import Guards

if TYPE_CHECKING:
    from agister.engine.capacity.limits_in_force import LimitsInForce
    from agister.engine.capacity.queue import HomeQueue


class Progress(Struct):
    """What the steps have done so far, where later steps depend on it."""

    any_step_not_reused: bool = False
    any_program_ran: bool = False  # after that, a refusal counts as a failure
    kept_guard_rules: Guards | None = None  # a resume keeps these, as an agent may edit the file
    first_pending_writer: str | None = None  # in a dry run, the first writer that would run
    withheld_files: list[str] = []  # the changed files, if a patch of them would leak a secret


class HomeShare:
    """What the run shares with the others of its home. Admission fills it in."""

    in_force: "LimitsInForce | None" = None  # a workflow test has none
    _queue: "HomeQueue | None" = None

    def queue(self, recorder: Recorder) -> "HomeQueue | None":
        """Return the run's side of the queue, from the time that the service has a limit."""
        if self._queue is None and self.in_force and self.in_force.get():
            from agister.engine.capacity.queue import HomeQueue

            self._queue = HomeQueue(recorder, self.in_force)
        return self._queue


class PendingRun(Struct, frozen=True):
    """The parts that exist before admission. They are enough to record a refusal."""

    request: Request
    store: Store  # where earlier runs are
    recorder: Recorder
    control: Control
    limits: Limits  # the outermost scope: stopping it ends the run
    programs: Programs
    workspace: Workspace
    progress: Progress
    overrides: TestOverrides
    forks: ForkFolders
    home_share: HomeShare
    outputs: Collection[Path]  # files that the caller is writing, such as its redirected stdout


class RunContext(PendingRun, frozen=True):
    """An admitted run. The steps in a fork get a copy with that fork's workspace."""

    history: History
    tracker: ContentTracker
    inputs: InputSources
    command_inputs: CommandInputs
    ignored: IgnoredWatch
    readers: OutputReaders
    input_files: list[Path]
    images: list[GivenImage]  # admission fills it in


def context_of(
    run: PendingRun,
    inputs: InputSources,
    input_files: list[Path],
    ignored: IgnoredWatch,
    readers: OutputReaders,
) -> RunContext:
    """Complete a pending run with what its admission has found."""
    recorder, workspace, history = run.recorder, run.workspace, inputs.history
    return RunContext(
        **structs.asdict(run),
        history=history,
        tracker=ContentTracker(run.request, recorder, workspace, run.limits, history),
        inputs=inputs,
        command_inputs=CommandInputs(recorder, workspace, run.store.home, input_files),
        ignored=ignored,
        readers=readers,
        input_files=input_files,
        images=[],
    )
