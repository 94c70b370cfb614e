"""Tell whether the ignored files are still as an earlier run left them.

No patch holds an ignored file, and a command may have passed only because of one. So a run that
has commands ends by noting their digest, which a later run needs in order to take the commands.
"""

import os
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from agister.common.files import digest
from agister.engine.recorder import Recorder
from agister.engine.workspace import command_inputs
from agister.engine.workspace.workspace import Workspace
from agister.record import events
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader
from agister.record.model import Record, calls_in
from agister.record.run_folder import RunFolder
from agister.worktree.git import GitError
from agister.worktree.ignored_state import ignored_digest


class IgnoredWatch:
    def __init__(
        self, recorder: Recorder, workspace: Workspace, home: Path, outputs: Collection[Path]
    ) -> None:
        self._outputs = outputs  # written after the run has ended
        self.is_in_doubt = False  # a person may have changed them after some command had run
        self._recorder = recorder
        self._workspace = workspace
        self._home = home
        self._compared: tuple[str | None, str] | None = None

    def why_not_as_left_by(self, earlier: RunFolder) -> str | None:
        """Say why the ignored files may differ from those that a run left.

        The worktree is read only once, so the answer holds only until some step really runs.
        """
        left, now = self._compared = self._compared or (_left_by(earlier), self._digest())
        if left is None:
            return "the earlier run did not record the ignored files that it left"
        is_same = left == now and not self.is_in_doubt
        return None if is_same else "an ignored file or an empty folder changed"

    def go_on_from(self, resumed: RunFolder) -> None:
        if _has_commands(resumed.record) and self.why_not_as_left_by(resumed):
            self.is_in_doubt = True

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Notice a change that a person makes to the ignored files during this block."""
        before = await self._workspace.in_thread(self.to_record)
        try:
            yield
        finally:
            if before and before != await self._workspace.in_thread(self._digest):
                self.is_in_doubt = True

    def to_record(self) -> str | None:
        """Return the digest for the run's last event. Without one, its commands run again."""
        is_needed = _has_commands(self._recorder.record)
        return self._digest() if is_needed and not self.is_in_doubt else None

    def _digest(self) -> str:
        workspace = self._workspace
        home = self._home.resolve()
        folders = command_inputs.STATE_FOLDERS if home.is_relative_to(workspace.root) else ()
        state = tuple(f"{home / name}/" for name in folders)
        outputs = {str(path.resolve()) for path in self._outputs}
        roots = (part.repository.root for part in workspace.content.parts().values())
        try:
            return ignored_digest(roots, lambda path: path in outputs or path.startswith(state))
        except GitError:  # what is not known must match nothing
            return digest(os.urandom(16))


def _left_by(earlier: RunFolder) -> str | None:
    with suppress(DamagedRun):
        for event in LogReader(earlier.folder).replay():
            if isinstance(event, events.RunFinished):
                return event.ignored
    return None


def _has_commands(record: Record) -> bool:
    """Tell whether any step in the run's own git worktree is a command or is verified."""
    return any(command_inputs.PARTS[0] in call.key for call in calls_in(record, None))
