"""`--reuse`: take a recorded step in place of making it. A wrong hit is far worse than a miss."""

import copy
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from agister.common.errors import Fix, RunError
from agister.common.files import digest, hex_of
from agister.common.jsonvalues import parse_json
from agister.common.text import listing
from agister.engine.context import PendingRun
from agister.engine.history import EarlierCall, EarlierFork, History
from agister.engine.recorder import file_stem
from agister.engine.replay.keys import differences
from agister.engine.replay.rebuild import Trees
from agister.engine.workspace import command_inputs
from agister.engine.workspace.content_tracker import ContentTracker
from agister.engine.workspace.ignored_watch import IgnoredWatch
from agister.engine.workspace.step_files import recorded_changes
from agister.engine.workspace.workspace import Workspace
from agister.plan.model import BaseStep, BestOfStep
from agister.plan.steps.output_readers import OutputReaders
from agister.record import events
from agister.record.council import Council
from agister.record.fold.council import council_at
from agister.record.model import RUN_FORK, Call, all_inputs, is_within, parts_of_try
from agister.record.run_folder import DamagedFile, RunFolder

# The failures of a try that are its agent's own. Any other may well not happen again.
_FAILED_WORK = ("verification", "guard", "invalid_output", "stale", "provider")


def unpatched_name(step: str) -> str:
    """Name the artifact with the digests of settings and inputs that a writer changed."""
    return f"unpatched-{file_stem(step)}.json"


def side_effects_name(step: str) -> str:
    """Name the artifact that lists what a step changed of git's state and the settings."""
    return f"also-changed-{file_stem(step)}.json"


def own_differences(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    own = (
        {part: key[part] for part in key if part not in command_inputs.PARTS}
        for key in (one, other)
    )
    return differences(*own)


def is_redacted(output: Any) -> bool:
    """Tell whether a command's output was stored without its secrets."""
    return isinstance(output, dict) and output.get("redacted") is True


class ReuseHistory(History):
    may_supply_steps = True

    def __init__(
        self, run: PendingRun, source: RunFolder, ignored: IgnoredWatch, readers: OutputReaders
    ) -> None:
        self.source = source
        self._recorder, self._workspace = run.recorder, run.workspace
        self._control, self._progress = run.control, run.progress
        self._ignored = ignored
        self._readers = readers
        self._calls = {call.step: call for call in source.record.calls}
        self._logged = source.logged_calls()
        self._trees: Trees | None = None

    @property
    def began_as_allowed(self) -> bool:
        """Tell whether the earlier run was allowed to begin with uncommitted changes."""
        record = self.source.record
        return record.request.allow_dirty or "reused_from" in record.links

    def begin(self, tracker: ContentTracker) -> bool:
        """Set the logical content to the earlier run's start. Returns False if that cannot be."""
        workspace, source, files = self._workspace, self.source, self._workspace.files
        content_went_back = self._go_to_first_content(tracker)
        self._read_file_changes()
        if not content_went_back:
            return False
        if files.go_back(same_worktree=workspace.is_where_it_worked(source.record)):
            return True
        workspace.initial = workspace.logical = workspace.on_disk  # git does not see some edit
        tracker.outside = []
        return False

    def refuse_to_stack(self) -> None:
        """Refuse to pay again for each fork of a run whose worktree has been edited since.

        Steps in forks need no clean worktree, which is what keeps other writers from that.
        """
        record, workspace = self.source.record, self._workspace
        has_written = any(
            call.writes and call.kind == "call" and call.workspace for call in record.calls
        )
        if has_written and record.in_place and record.in_place.head == workspace.head:
            cause = f"the worktree has changes that run {record.run_id} neither began with nor made"
            why = "so each step in a fork would be paid for again, on top of what is there"
            fix = Fix("pass {option} if that is meant", "allow_dirty")
            raise RunError("reuse", f"{cause}, {why}", "stash them", fix, field="allow_dirty")

    def in_fork(self, workspace: Workspace, resumed: EarlierFork | None) -> Self:
        forked = copy.copy(self)
        forked._workspace = workspace
        forked._trees = self._trees and self._trees.for_workspace(workspace)
        forked._read_file_changes()
        return forked

    def _own_calls(self) -> list[Call]:
        """Return the earlier run's calls in this workspace. A whole run's fork is its worktree."""
        name = self._workspace.name or RUN_FORK
        return [call for call in self._calls.values() if (call.workspace or RUN_FORK) == name]

    def _read_file_changes(self) -> None:
        for call in self._own_calls():
            with suppress(DamagedFile):  # that step will miss
                changes = recorded_changes(self._workspace, EarlierCall(call, self.source))
                self._workspace.files.earlier[call.step] = changes

    def _go_to_first_content(self, tracker: ContentTracker) -> bool:
        workspace, place = self._workspace, self.source.record.in_place
        if workspace.on_disk is None or place is None or place.content.before is None:
            return False
        self._trees = Trees(workspace, [self.source])
        first = place.content.before
        edits = self._trees.edits_between(first, workspace.on_disk)
        if workspace.head != place.head or edits is None:
            return False
        around = (content for edit in edits for content in (edit.before, edit.after))
        if not all(map(self._trees.rebuild, (first, *around))):
            return False
        workspace.initial = workspace.logical = first
        tracker.outside = edits
        return True

    def lookup(
        self, name: str, step: BaseStep, key: Mapping[str, str], *, reusable: bool
    ) -> EarlierCall | str:
        """Return the recorded step, or why there is none to take."""
        call = self._calls.get(name)
        if not reusable:
            return "it has reuse: false"
        if self._workspace.repository is None:
            return "nothing is reused outside a git worktree"
        if call is None or call.kind != step.kind:
            return f"the earlier run has no such {step.kind}"
        if self._trees is None:
            return "the earlier run was outside a git worktree"
        if call != self._logged.get(name):
            return "the earlier run's record of it is damaged"
        if call.key and (changed := own_differences(call.key, key)):
            return f"{listing(changed)} changed"
        if why := self._unfit(call) or self._unpatched(call):
            return why
        if call.kind == "command" and (why := self.why_run_again(call, key)):
            return why
        if self._lacks_its_secrets(call):
            return "its output was stored without its secrets, and a later step now reads it"
        before, after = call.content.before, call.content.after
        self._trees.add(before or "")
        if after is None or not self._trees.rebuild(after):
            return "its recorded patch is missing or damaged"
        return EarlierCall(call, self.source)

    def why_inner_call_misses(self, name: str, settings: Mapping[str, str]) -> str | None:
        for step, call in self._calls.items():
            error = call.result.error  # one that was left off gave the call nothing
            if step.startswith(f"{name}/") and not (error and error.kind == "cancelled"):
                changed = [part for part, now in settings.items() if call.key.get(part, now) != now]
                if why := f"{listing(changed)} changed" if changed else self._unfit(call):
                    return f"it depends on {step.removeprefix(f'{name}/')}, and for that: {why}"
        return None

    def approval(self, step: str, question: str) -> None:
        self._recorder.emit(events.ReuseMissed("an approval is always asked again"), step)

    def council(self, step: str) -> Council | None:
        return council_at(self.source.record.councils, step)

    def earlier_runs(self) -> list[RunFolder]:
        return [self.source]

    def _unfit(self, call: Call) -> str | None:
        """Say why a recorded step can never be taken, whatever its key."""
        if not ((call.status == "completed" or self._failure_stands(call)) and call.key):
            return f"it did not complete in the earlier run ({call.status})"
        if call.messages or (call.kind == "call" and self._control.messages_for(call.step)):
            return "it received a message"
        if call.opened_by:
            return "a person had spoken in its session"
        if call.foreign:
            return "the content changed under it in the earlier run"
        if call.head_after != call.head:
            return "it moved HEAD"
        return None

    def _failure_stands(self, call: Call) -> bool:
        """Tell whether a call's own work failed in a `best_of`. That is a result, and paid for."""
        error, record = call.result.error, self.source.record
        if call.kind != "call" or error is None or error.kind not in _FAILED_WORK:
            return False
        if error.kind == "provider" and not call.patch:  # an outage, before any work was done
            return False
        contests = {state.step for state in record.steps if state.kind == BestOfStep.kind}
        tries = (f for f in record.forks if f.tolerated and parts_of_try(f.name)[0] in contests)
        return any(is_within(call.step, fork.name) for fork in tries)

    def why_run_again(self, call: Call, key: Mapping[str, str]) -> str | None:
        """Say why a command, or a call's verification, might now end differently."""
        if self._workspace.name:
            return "it is in a new fork, whose ignored files may differ"
        if call.workspace or not self._workspace.is_where_it_worked(self.source.record):
            return "a command is reused only in the worktree that recorded it"
        if self._progress.any_step_not_reused:
            return "a command is reused only until some step really runs"
        if not all(part in call.key for part in command_inputs.PARTS):
            return "the earlier run did not record the index, refs and settings that it saw"
        if changed := [part for part in command_inputs.PARTS if call.key[part] != key.get(part)]:
            return f"{listing(changed)} changed"
        if side_effects_name(call.step) in call.result.artifacts:
            return "git's state, a settings file or an input changed while it ran"
        return self._ignored.why_not_as_left_by(self.source)

    def is_only_repeated(self, name: str, key: Mapping[str, str]) -> bool:
        """Tell whether a command that missed is the recorded one, and changed only content."""
        call = self._calls.get(name)
        if call is None or call.kind != "command" or self._unfit(call):
            return False
        changed_more = side_effects_name(name) in call.result.artifacts
        return not (changed_more or own_differences(call.key, key))

    def _lacks_its_secrets(self, call: Call) -> bool:
        if call.kind != "command" or not self._readers.read(call.step):
            return False
        try:
            return is_redacted(self.source.output(call))
        except DamagedFile:
            return False  # taking the step says so

    def _unpatched(self, call: Call) -> str | None:
        """Say which of a writer's changes to settings or inputs are no longer on disk."""
        if (kept := call.result.artifacts.get(unpatched_name(call.step))) is None:
            return None
        try:
            left = parse_json(self.source.text(kept))
        except DamagedFile as damage:
            return str(damage)
        gone = differences(left, self._workspace.excluded.digests(left))
        return f"no patch holds its change to {listing(gone)}" if gone else None

    def untracked_input(self, path: Path) -> bytes | None:
        """Return the recorded text of an input that was never committed, and so is missing here."""
        root = self._workspace.origin.root
        if not (path := path.resolve()).is_relative_to(root):
            return None
        name = str(path.relative_to(root))
        copy = f"borrowed-{hex_of(digest(name))[:12]}.txt"
        if kept := self.source.record.result.artifacts.get(copy):
            data: bytes | None = self.source.read(kept.path, kept.digest)
        else:
            data = self._set_aside_input(name)
        if data is not None:  # a run that reuses this one will not find the file either
            self._recorder.save_artifact(copy, data)
        return data

    def _set_aside_input(self, name: str) -> bytes | None:
        record, place = self.source.record, self.source.record.in_place
        is_here = self._workspace.origin.is_same_worktree(place)
        if place is None or is_here or name not in place.set_aside:
            return None
        wanted = os.path.normpath(Path(place.path, name))
        inputs = (i for i in all_inputs(record) if i.path and os.path.normpath(i.path) == wanted)
        return next((self.source.input_text(item).encode() for item in inputs), None)

    def writers_of(self, paths: list[str]) -> list[str]:
        """Name the earlier run's steps that changed these files, and that were not taken."""
        taken = {call.step for call in self._recorder.record.calls}
        writers = (call for call in self._own_calls() if call.writes and call.step not in taken)
        return [call.step for call in writers if set(paths) & set(call.result.files_changed)]
