"""Run a call's verification on what the agent left."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field

from agister.common.advice import git_command
from agister.common.durations import show_duration
from agister.common.errors import RunError
from agister.common.exact_text import readable
from agister.common.log_text import plain
from agister.common.text import count, listing, one_line, shorten
from agister.common.threads import in_thread
from agister.common.vocabulary import ErrorClass
from agister.engine.agent import prompts
from agister.engine.agent.stall import StallDetector
from agister.engine.agent.turn import start_failure
from agister.engine.agent.unstartable_checks import cannot_start, must_refuse, require_check_in_fork
from agister.engine.errors import without_flags
from agister.engine.history import History
from agister.engine.limits import Limits
from agister.engine.live_log import shown_live
from agister.engine.overrides import TestOverrides
from agister.engine.programs import Programs
from agister.engine.recorder import Recorder, file_stem
from agister.engine.sandbox.enclosure import Enclosure
from agister.engine.workspace.workspace import Workspace
from agister.plan.sandbox.rules import combined
from agister.record import events
from agister.record.model import Attempt, CommandRun, QuickCheck
from agister.record.request import Request
from agister.runtimes.protocol import exit_in_words
from agister.settings.formats.base import Duration
from agister.settings.formats.process import Stale, Verification
from agister.supervisor.capture import BoundedLog
from agister.supervisor.process import Program
from agister.worktree.git import GitError

if TYPE_CHECKING:
    from agister.engine.guarding.quick_check import QuickTests

_MAX_SHOWN_COMMAND = 4_000  # a quick check may name thousands of files


def committed_error(before: str | None, after: str | None, root: Path) -> RunError:
    moved = f"HEAD moved from {(before or 'nothing')[:12]} to {(after or 'nothing')[:12]}"
    undo = git_command(root, "reset", "--soft", (before or "HEAD~")[:12])
    kept = f"the commit stays, and `{undo}` takes it back"
    return RunError("committed", f"{moved} during a call that pins its revision; {kept}")


class Verifier(Struct, frozen=True):
    request: Request
    history: History
    recorder: Recorder
    workspace: Workspace
    programs: Programs
    overrides: TestOverrides
    name: str
    limits: Limits
    verification: Verification
    env: dict[str, str]
    no_output: Duration | None
    head: str | None
    before: str  # the content that `protect` and the patch start from
    quick: "QuickTests | None" = None
    own_changes: set[str] = field(default_factory=set)  # by the command, in any attempt

    def require_start(self) -> None:
        """Refuse the call if its check cannot start, now that earlier steps have run."""
        from agister.engine.check_start.obstacles import obstacle_before

        if self.overrides.is_test:
            return
        command, programs, workspace = self.verification.command, self.programs, self.workspace
        run_probe = programs.probe_runner(self.limits)
        if programs.own_code:
            changed = workspace.changed(workspace.initial, workspace.on_disk)
            obstacle = require_check_in_fork(programs, command, self.env, run_probe, changed)
        else:
            env = programs.env_for(self.name, self.env)
            obstacle = obstacle_before(command, workspace.root, env, run_probe)
        if obstacle is None and self.verification.sandbox:
            from agister.engine.check_start.sandboxed import hidden_program

            env = programs.env_for(self.name, self.env)
            obstacle = hidden_program(command, workspace.root, env, run_probe)
        if obstacle and must_refuse(self.request, self.history, workspace, obstacle):
            raise cannot_start(command, obstacle)

    def _require_own_code(self, output: str) -> None:
        """In a fork, raise if the command loads the code of another checkout."""
        if (own_code := self.programs.own_code) and not self.overrides.is_test:
            run_probe = self.programs.probe_runner(self.limits)
            own_code.require(self.verification.command, self.env, run_probe, output)

    async def baseline(self) -> None:
        attempt = Attempt(number=0, content=self.before)
        log = await self._attempt(attempt)
        if attempt.failure:
            await self.workspace.in_thread(lambda: self._require_started(attempt, log, "baseline"))
            cause = f"the verification is already failing before any change: {attempt.failure}"
            fixes = ["fix that first", *self._sandbox_fixes()]
            if own_code := self.programs.own_code:
                advice = await in_thread(lambda: own_code.advice(self.verification.command))
                fixes.append(f"if it fails only in a new checkout, prepare each with {advice}")
            raise RunError("baseline", f"{cause}{self._evidence(attempt, log)}", *fixes)

    async def repair_after(self, number: int) -> str | None:
        """Verify. Returns None on a pass, or the message that asks for a repair."""
        attempt = Attempt(number=number, content=await self.workspace.refresh() or "")
        log = await self._attempt(attempt)
        if attempt.failure is None:
            await self._warn_of_own_changes(attempt.content)
            return None
        await self.workspace.in_thread(lambda: self._require_started(attempt, log, "verification"))
        if number < self.verification.max_attempts:
            ran = attempt.quick.run if attempt.quick and not attempt.run else None
            command = ran.command if ran else self.verification.command
            instruction = self.verification.instruction
            return prompts.verification_repair(attempt.failure, command, log, instruction)
        cause = f"verification failed after {count(number, 'attempt')}: {attempt.failure}"
        raise RunError("verification", cause + self._evidence(attempt, log), *self._sandbox_fixes())

    def _sandbox_fixes(self) -> list[str]:
        fix = (
            "if it fails only in its sandbox, add what it needs to `sandbox.read`, `write` or `env`"
        )
        return [fix] if self.verification.sandbox else []

    def _require_started(self, attempt: Attempt, log: str, kind: ErrorClass) -> None:
        """Raise if the command could not start, unless the agent caused that and can mend it."""
        from agister.engine.check_start.obstacles import obstacle_after

        code = (attempt.run.exit_code or 0) if attempt.run else 0
        if self.overrides.is_test or code <= 0:
            return
        changed = self.workspace.changed(self.workspace.initial, attempt.content)
        changed += self.workspace.changed(self.before, attempt.content)
        command, env = self.verification.command, self.programs.env_for(self.name, self.env)
        root, run_probe = self.workspace.root, self.programs.probe_runner(self.limits)
        if self.verification.sandbox:
            from agister.engine.check_start.sandboxed import hidden_program, sandbox_obstacle_in

            obstacle = hidden_program(command, root, env, run_probe)
            obstacle = obstacle or sandbox_obstacle_in(log, root, env, run_probe)
            if obstacle and not obstacle.is_caused_by(changed):
                raise cannot_start(command, obstacle, kind)
        if obstacle := obstacle_after(command, root, env, code, log, changed, run_probe):
            if own_code := self.programs.own_code:
                raise own_code.cannot_start(command, obstacle)
            raise cannot_start(command, obstacle, kind)

    async def failure_now(self, label: str) -> str | None:
        """Run the command for a call that is to be reused. `label` ends the name of its log."""
        attempt = Attempt(number=0, content=self.before)
        log = await self._run_command(attempt, label)
        return attempt.failure and attempt.failure + self._evidence(attempt, log)

    async def _warn_of_own_changes(self, passed: str) -> None:
        in_patch = await self._changed(self.before, passed) if self.own_changes else []
        if left := [path for path in in_patch if path in self.own_changes]:
            why = "which the verification command made or changed"
            advice = "look at that, and add generated files to .gitignore"
            self.recorder.warn(f"the patch holds {listing(left)}, {why}; {advice}", self.name)

    def _evidence(self, attempt: Attempt, log: str) -> str:
        if not (attempt.run and attempt.run.log and log.strip()):
            return ""
        redact = self.recorder.redactor.including(self.env).redact_all
        last = one_line(redact(plain(log).strip().rpartition("\n")[2]))
        return f" (last line: {last}; the log is {attempt.run.log.path})"

    async def _attempt(self, attempt: Attempt) -> str:
        workspace, verification = self.workspace, self.verification
        self.recorder.emit(events.VerificationStarted(attempt.number, self._command), self.name)
        try:
            self._check_head()
            protect = verification.protect
            if touched := protect and await self._changed(self.before, attempt.content, protect):
                names = listing(touched)
                attempt.failure = f"protected files changed and must be put back: {names}"
                return ""
            if (log := await self._quick_failure(attempt)) is None:
                log = await self._run_command(attempt)
                if self.quick and attempt.failure:
                    self.quick.note_full_failure(log)
            changed = await self._changed(attempt.content, await workspace.refresh())
            self.own_changes.update(changed)
            self._check_head()
            if self.programs.own_code:
                await in_thread(lambda: self._require_own_code(log if attempt.failure else ""))
            if changed and attempt.run and attempt.failure is None:
                attempt.run.passed = False
                attempt.failure = (
                    f"the command itself changed {listing(changed)}, and it must leave the content "
                    "as it is (add what it generates to .gitignore)"
                )
            if attempt.failure is None:
                await workspace.in_thread(lambda: self._prove_patch(attempt.content))
            return log
        except RunError as error:
            attempt.stopped = self.recorder.redactor.redact_all(without_flags(error))
            raise
        finally:
            self.recorder.emit(events.VerificationEnded(attempt), self.name)

    async def _changed(self, before: str, after: str | None, only: Sequence[str] = ()) -> list[str]:
        if before == after:
            return []
        return await self.workspace.in_thread(lambda: self.workspace.changed(before, after, only))

    @property
    def _command(self) -> str:
        return self.recorder.redactor.redact_all(self.verification.command)

    def _check_head(self) -> None:
        self.limits.check()
        if self.workspace.has_left(self.head):
            raise committed_error(self.head, self.workspace.head, self.workspace.root)

    async def _quick_failure(self, attempt: Attempt) -> str | None:
        """Run the tests that the change can reach. Returns their log if they fail the attempt."""
        quick = self.quick
        if quick is None or not 0 < attempt.number < self.verification.max_attempts:
            return None
        picked = await self.workspace.in_thread(lambda: quick.pick(self.before, attempt.content))
        redact = self.recorder.redactor.redact_all
        unused = picked.unused and redact(readable(picked.unused))
        attempt.quick = QuickCheck(tests=picked.tests, unused=unused)
        if picked.command is None:
            return None
        own = Attempt(number=attempt.number, content=attempt.content)
        try:
            log = await self._run_command(own, f"{attempt.number}-quick", picked.command)
        finally:
            attempt.quick.run = own.run
        if own.failure is None:
            return None
        if not quick.shows_a_failing_test(log):
            attempt.quick.unused = "its log shows no failing test"
            return None
        files = count(picked.tests, "test file")
        attempt.failure = f"the quick check of {files} failed, so the full check did not run"
        return log

    async def _run_command(self, attempt: Attempt, label: str = "", command: str = "") -> str:
        """Run the verification's command, or another in its place."""
        verification = self.verification
        shown = shorten(self.recorder.redactor.redact_all(readable(command)), _MAX_SHOWN_COMMAND)
        shown, command = shown or self._command, command or verification.command
        env = self.programs.check_env(self.name, self.env)
        argv = self.overrides.verification(self.name, attempt.number)
        program = Program(argv or ["/bin/sh", "-c", command], self.workspace.root, env)
        sandbox = None if argv else combined(verification.sandbox)
        enclosure = (
            Enclosure(sandbox, self.name, writes=True, declared=self.env) if sandbox else None
        )
        output, started = BoundedLog(), self.limits.clock.now()
        redact = self.recorder.redactor.including(self.env).redact_all
        live = shown_live(self.recorder.scratch, self.name, redact, verify=output)
        with self.limits.narrowed("the verification command", verification.timeout) as limits, live:
            watch = StallDetector(limits, Stale(no_event=self.no_output))

            def on_output(chunk: bytes) -> None:
                watch.heard()
                output.feed(chunk)

            began_ns = time.time_ns()
            try:
                ended = await self.programs.run(program, limits, on_output, None, enclosure)
            except (OSError, ValueError) as error:
                raise start_failure(program, error) from None
            finally:
                watch.close()
                self.workspace.check_times.append((began_ns, time.time_ns()))
        log = output.text(redact)
        label = label or str(attempt.number or "baseline")
        attempt.run = CommandRun(
            command=shown,
            passed=ended.code == 0 and not ended.stopped,
            exit_code=ended.code,
            seconds=round(self.limits.clock.now() - started, 3),
            log=self.recorder.save_artifact(
                f"verify-{file_stem(self.name)}-{label}.log", log.encode(), self.name
            ),
            output_bytes=output.size,
            output_digest=output.digest,
        )
        quoted = f"`{one_line(shown, 100)}`"
        if ended.stopped and watch.staleness:
            silence = show_duration(self.no_output or 0)
            attempt.failure = f"{quoted} printed nothing for {silence} and was ended"
        elif ended.stopped:
            limits.check()
        elif ended.code != 0:
            attempt.failure = f"{quoted} {exit_in_words(ended.code)}"
        return log

    def _prove_patch(self, content: str) -> None:
        """Require that the patch rebuilds exactly the content that passed."""
        if content == self.before:
            return
        try:
            rebuilt = self.workspace.apply_patch(self.before, content, self.before)
        except GitError as error:
            rebuilt = str(error)
        if rebuilt != content:
            cause = f"the patch does not rebuild the content that passed ({rebuilt})"
            raise RunError("verification", cause)
