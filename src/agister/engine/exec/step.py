"""The one step of an exec: the command itself, and what it changed."""

import os
import re
import signal
import tempfile
from itertools import chain
from typing import Any

from agister.common.errors import RunError, reason
from agister.common.redaction import MARK
from agister.common.threads import in_thread
from agister.engine.context import RunContext
from agister.engine.errors import restated
from agister.engine.exec.command import NAME, ExecCommand, shown
from agister.engine.exec.env_redactor import EnvRedactor
from agister.engine.exec.other_runs import Presence
from agister.engine.limits import Limits
from agister.engine.steps.scope import Outcome
from agister.record import events
from agister.record.model import Artifact, Binding
from agister.runtimes.protocol import exit_in_words
from agister.supervisor.process import Program
from agister.supervisor.relay import Relay

_NOT_FOUND, _NOT_EXECUTABLE, _SIGNALLED = 127, 126, 128
_PATIENCE = 0.25
_NUMBERS_OF_A_PATCH = re.compile(rb"(?m)^(?:index .*|@@ .*? @@|(?:new|old|deleted) .*mode \d+)")


def _ending(code: int | None, *, started: bool = True) -> dict[str, Any]:
    """The exit code is the one that a shell would give."""
    if code is None or code >= 0:
        return {"exit_code": code, "signal": None, "started": started}
    names = {known.value: known.name for known in signal.Signals}
    return {"exit_code": _SIGNALLED - code, "signal": names.get(-code, str(-code)), "started": True}


class ExecStep:
    def __init__(
        self, run: RunContext, order: ExecCommand, hider: EnvRedactor, targets: tuple[int, int]
    ) -> None:
        assert run.request.exec
        self._run = run
        self._order = order
        self._hider = hider
        self._targets = targets
        self._kept = run.request.exec
        self._output: dict[str, Any] | None = None

    async def perform(self, limits: Limits, presence: Presence | None) -> Outcome:
        run, workspace = self._run, self._run.workspace
        self._announce()
        error, after, patch, changed = None, None, None, []
        try:
            await self._work(limits)
        except RunError as failure:
            error = failure
        try:
            after = await workspace.refresh()
            changed = await workspace.in_thread(lambda: workspace.changed(workspace.initial, after))
            if changed:
                patch = await workspace.in_thread(lambda: self._keep_patch(changed))
        except RunError as failure:
            error = error or failure
        foreign = bool(changed and presence and not presence.was_alone)
        if foreign:
            run.recorder.warn(
                "another run may have been in the worktree, and made some of these changes", NAME
            )
        outcome = Outcome(self._output, error and restated(error, step=NAME))
        names = (
            [self._hider.text(name) for name in changed] if run.progress.withheld_files else changed
        )
        ended = events.StepEnded(
            outcome.status, run.recorder.stored(outcome.error), self._output, after, patch, names
        )
        ended.head, ended.foreign = workspace.head, foreign
        run.recorder.emit(ended, NAME)
        await run.recorder.sync()
        return outcome

    def _announce(self) -> None:
        run = self._run
        run.recorder.emit(events.StepStarted("command"), NAME)
        environment = dict.fromkeys(self._kept.env, MARK)
        started = events.CallStarted(
            process=None,
            binding=Binding(agent=run.request.agents.get("*"), environment=environment),
            definitions=[],
            head=run.workspace.head,
            pinned=False,
            content=run.workspace.initial,
            writes=True,
            key={},
            command=shown(self._kept),
        )
        run.recorder.emit(started, NAME)

    def _program(self, out: Relay, err: Relay) -> Program:
        """Unlike a workflow's step it inherits everything: GIT_DIR may be what it is aimed by."""
        order = self._order
        moved = {"PWD": str(order.directory)} if self._run.request.dir else {}
        own = {"AGISTER_RUN_ID": self._run.recorder.run_id, "AGISTER_STEP": NAME}
        env = {**os.environ, **moved, **order.env, **own}
        return Program(order.argv, order.directory, env, streams=(0, out.inlet, err.inlet))

    async def _work(self, limits: Limits) -> None:
        run = self._run
        limits.check()
        out, err = map(Relay, self._targets)
        try:
            ended = await run.programs.run(self._program(out, err), limits, None, None)
        except OSError as error:
            raise self._not_started(error) from None
        finally:
            out.close()
            err.close()
        run.progress.any_program_ran, self._output = True, _ending(ended.code)
        whole = [await self._keep(*pair, limits) for pair in (("stdout", out), ("stderr", err))]
        sizes = (out.log.size, out.log.digest, err.log.size, err.log.digest)
        run.recorder.emit(events.CommandEnded(ended.code, *sizes), NAME)
        if ended.stopped or not all(whole):
            limits.check()
        if lost := out.failure or err.failure:
            said = f"the command's output could not be passed on ({reason(lost)})"
            raise RunError("storage", said, "send it somewhere else")
        if ended.code != 0:
            raise RunError("command", f"`{self._kept.program}` {exit_in_words(ended.code)}")

    def _not_started(self, error: OSError) -> RunError:
        missing = isinstance(error, FileNotFoundError) or not self._order.argv[0]
        self._output = _ending(_NOT_FOUND if missing else _NOT_EXECUTABLE, started=False)
        if not missing:
            why = (error.strerror or "").lower()
            said = f"cannot be executed ({why}); check its permissions and its #! line"
        elif re.search(r"[\s=]", self._order.argv[0]):
            said = "was not found; no shell reads the command, so give separate words, or use sh -c"
        else:
            said = "was not found; install it, or check its spelling and PATH"
        return RunError("command", f"`{self._kept.program}` {said}")

    async def _keep(self, stream: str, relay: Relay, limits: Limits) -> bool:
        """Returns whether its reader took it all before the run was stopped."""
        while not (whole := await in_thread(lambda: relay.wait(_PATIENCE))) and not limits.reason:
            pass
        if text := relay.log.text(self._hider.text):
            self._run.recorder.save_artifact(f"{stream}-{NAME}.log", text.encode(), NAME)
        return whole

    def _keep_patch(self, changed: list[str]) -> Artifact | None:
        run, workspace = self._run, self._run.workspace
        before, after = workspace.initial, workspace.on_disk
        assert before
        assert after
        if self._hider.has_values and self._shows_a_value(before, after, changed):
            run.progress.withheld_files = [self._hider.text(name) for name in changed]
            run.recorder.warn("no patch is kept, as it would hold a value given with --env", NAME)
            return None
        return run.recorder.write(
            f"patches/{NAME}.patch", lambda f: workspace.objects.write_patch(before, after, f), NAME
        )

    def _shows_a_value(self, before: str, after: str, changed: list[str]) -> bool:
        """A patch that was redacted would no longer apply, so it is kept whole or not at all."""
        objects, finds = self._run.workspace.objects, self._hider.finds
        with tempfile.TemporaryFile(dir=self._run.recorder.scratch) as file:
            objects.write_patch(before, after, file)
            file.seek(0)
            patch = file.read()
        packed = changed if b"\nGIT binary patch\n" in patch else []
        files = (objects.read(tree, name) or b"" for name in packed for tree in (before, after))
        names = map(os.fsencode, changed)
        return any(map(finds, chain([_NUMBERS_OF_A_PATCH.sub(b"", patch)], names, files)))
