"""The one step of an exec: the command itself, and what it changed."""

import os
import re
import signal
import tempfile
from itertools import chain
from typing import Any

from agister.common.errors import RunError, reason
from agister.common.secrets.redactor import MARK
from agister.common.threads import in_thread
from agister.engine.context import RunContext
from agister.engine.errors import restated
from agister.engine.exec.command import NAME, ExecCommand, command_line
from agister.engine.exec.env_redactor import EnvRedactor
from agister.engine.exec.other_runs import Presence
from agister.engine.limits import Limits
from agister.engine.live_log import shown_live
from agister.engine.steps.scope import Outcome
from agister.record import events
from agister.record.model import Artifact, Binding
from agister.runtimes.protocol import exit_in_words
from agister.supervisor.process import Program
from agister.supervisor.relay import Relay

_NOT_FOUND, _NOT_EXECUTABLE, _SIGNALLED = 127, 126, 128
_POLL_SECONDS = 0.25
_NUMBERS_OF_A_PATCH = re.compile(rb"(?m)^(?:index .*|@@ .*? @@|(?:new|old|deleted) .*mode \d+)")


def _exit_output(code: int | None, *, started: bool = True) -> dict[str, Any]:
    """Describe how the command ended, with the exit code that a shell would give."""
    if code is None or code >= 0:
        return {"exit_code": code, "signal": None, "started": started}
    names = {known.value: known.name for known in signal.Signals}
    return {"exit_code": _SIGNALLED - code, "signal": names.get(-code, str(-code)), "started": True}


class ExecStep:
    def __init__(
        self,
        run: RunContext,
        command: ExecCommand,
        env_redactor: EnvRedactor,
        targets: tuple[int, int],
    ) -> None:
        assert run.request.exec
        self._run = run
        self._command = command
        self._env_redactor = env_redactor
        self._targets = targets
        self._stored = run.request.exec
        self._output: dict[str, Any] | None = None

    async def perform(self, limits: Limits, presence: Presence | None) -> Outcome:
        run = self._run
        self._announce()
        error = None
        try:
            await self._work(limits)
        except RunError as failure:
            error = failure
        outcome, ended = await run.workspace.in_thread(lambda: self._end(error, presence))
        await run.recorder.end_step(ended, NAME)
        return outcome

    def _end(
        self, error: RunError | None, presence: Presence | None
    ) -> tuple[Outcome, events.StepEnded]:
        """Save what the command changed."""
        recorder, workspace = self._run.recorder, self._run.workspace
        before, after, patch, changed = workspace.initial, None, None, []
        try:
            after = workspace.scan()
            changed = workspace.changed(before, after)
            if changed and before and after:
                patch = self._save_patch(before, after, changed)
        except RunError as failure:
            error = error or failure
        foreign = bool(changed and presence and not presence.was_alone)
        if foreign:
            doubt = "another run may have been in the worktree, and made some of these changes"
            recorder.warn(doubt, NAME)
        outcome = Outcome(self._output, error and restated(error, step=NAME))
        stored, names = recorder.stored(outcome.error), self._run.progress.withheld_files or changed
        ended = events.StepEnded(outcome.status, stored, self._output, after, patch, names)
        ended.head, ended.foreign = workspace.head, foreign
        return outcome, ended

    def _announce(self) -> None:
        run = self._run
        run.recorder.emit(events.StepStarted("command"), NAME)
        agent, environment = run.request.agents.get("*"), dict.fromkeys(self._stored.env, MARK)
        started = events.CallStarted(
            process=None,
            binding=Binding(agent=agent, model=self._stored.model, environment=environment),
            definitions=[],
            head=run.workspace.head,
            pinned=False,
            content=run.workspace.initial,
            writes=True,
            key={},
            command=command_line(self._stored),
        )
        run.recorder.emit(started, NAME)
        if self._stored.raw_output:
            run.recorder.warn(
                "the logs are not redacted, and keep any secret that is printed", NAME
            )

    def _program(self, out: Relay, err: Relay) -> Program:
        """Build the program. It inherits the whole environment, since it may depend on GIT_DIR."""
        command = self._command
        moved = {"PWD": str(command.directory)} if self._run.request.dir else {}
        own = {"AGISTER_RUN_ID": self._run.recorder.run_id, "AGISTER_STEP": NAME}
        env = {**os.environ, **moved, **command.env, **own}
        return Program(command.argv, command.directory, env, streams=(0, out.inlet, err.inlet))

    async def _work(self, limits: Limits) -> None:
        run = self._run
        limits.check()
        out, err = map(Relay, self._targets)
        redact = self._env_redactor.text
        try:
            with shown_live(run.recorder.scratch, NAME, redact, stdout=out.log, stderr=err.log):
                ended = await run.programs.run(self._program(out, err), limits, None, None)
        except OSError as error:
            raise self._not_started(error) from None
        finally:
            out.close()
            err.close()
        run.progress.any_program_ran, self._output = True, _exit_output(ended.code)
        whole = [await self._save_log(*pair, limits) for pair in (("stdout", out), ("stderr", err))]
        sizes = (out.log.size, out.log.digest, err.log.size, err.log.digest)
        run.recorder.emit(events.CommandEnded(ended.code, *sizes), NAME)
        if ended.stopped or not all(whole):
            limits.check()
        if lost := out.failure or err.failure:
            cause = f"the command's output could not be passed on ({reason(lost)})"
            raise RunError("storage", cause, "send it somewhere else")
        if ended.code != 0:
            raise RunError("command", f"`{self._stored.program}` {exit_in_words(ended.code)}")

    def _not_started(self, error: OSError) -> RunError:
        missing = isinstance(error, FileNotFoundError) or not self._command.argv[0]
        self._output = _exit_output(_NOT_FOUND if missing else _NOT_EXECUTABLE, started=False)
        if not missing:
            why = (error.strerror or "").lower()
            cause = f"cannot be executed ({why}); check its permissions and its #! line"
        elif re.search(r"[\s=]", self._command.argv[0]):
            cause = (
                "was not found; no shell reads the command, so give separate words, or use sh -c"
            )
        else:
            cause = "was not found; install it, or check its spelling and PATH"
        return RunError("command", f"`{self._stored.program}` {cause}")

    async def _save_log(self, stream: str, relay: Relay, limits: Limits) -> bool:
        """Save a stream's log. Returns whether all of it was passed on before the run stopped."""
        whole = await in_thread(lambda: relay.wait(_POLL_SECONDS))
        while not (whole or limits.reason):
            whole = await in_thread(lambda: relay.wait(_POLL_SECONDS))
        if self._stored.raw_output:
            data = relay.log.text(errors="surrogateescape").encode(errors="surrogateescape")
        else:
            data = relay.log.text(self._env_redactor.text).encode()
        if data:
            self._run.recorder.save_artifact(f"{stream}-{NAME}.log", data, NAME)
        return whole

    def _save_patch(self, before: str, after: str, changed: list[str]) -> Artifact | None:
        run = self._run
        if self._env_redactor.has_values and self._shows_a_value(before, after, changed):
            run.progress.withheld_files = [self._env_redactor.text(name) for name in changed]
            run.recorder.warn(
                "no patch is kept, as it would hold a value set for its environment", NAME
            )
            return None
        return run.recorder.write(f"patches/{NAME}.patch", run.workspace.patch(before, after), NAME)

    def _shows_a_value(self, before: str, after: str, changed: list[str]) -> bool:
        """Tell whether the patch holds an `--env` value. Redacted, it would no longer apply."""
        objects, finds = self._run.workspace.objects, self._env_redactor.finds
        with tempfile.TemporaryFile(dir=self._run.recorder.scratch) as file:
            objects.write_patch(before, after, file)
            file.seek(0)
            patch = file.read()
        packed = changed if b"\nGIT binary patch\n" in patch else []
        files = (objects.read(tree, name) or b"" for name in packed for tree in (before, after))
        names = map(os.fsencode, changed)
        return any(map(finds, chain([_NUMBERS_OF_A_PATCH.sub(b"", patch)], names, files)))
