"""A command step. Its text goes to the shell as written; values travel by env and stdin."""

import json
from typing import Any

from agister.common.errors import RunError
from agister.common.exact_text import exact_bytes, readable
from agister.common.jsonvalues import parse_json
from agister.common.log_text import failed_test, plain
from agister.common.text import one_line
from agister.engine.agent.conversation import env_for_event
from agister.engine.agent.turn import start_failure
from agister.engine.context import RunContext
from agister.engine.history import EarlierCall
from agister.engine.input_records import InputValue, record_inputs
from agister.engine.limits import Limits
from agister.engine.live_log import shown_live
from agister.engine.recorder import file_stem
from agister.engine.replay.keys import command_key
from agister.engine.replay.reuse import is_redacted
from agister.engine.sandbox.enclosure import SETUP_FIX, Enclosure
from agister.engine.steps.call import render_env
from agister.engine.steps.command_output import as_a_log, lines_of, lost_output
from agister.engine.steps.recorded_step import RecordedStep
from agister.engine.steps.scope import Frame, Outcome
from agister.plan.expressions.evaluate import render_text
from agister.plan.model import CommandStep
from agister.plan.sandbox.rules import rules_of
from agister.record import events
from agister.record.model import Binding
from agister.runtimes.protocol import exit_in_words, last_words
from agister.supervisor.capture import BoundedLog
from agister.supervisor.process import Program

# An output is copied many times, and short lines or escapes can make it twenty times as large.
_MAX_CUT_OUTPUT = 512 * 1024


def _with_stdout(output: dict[str, Any], stdout: str) -> dict[str, Any]:
    return output | {"stdout": stdout, "lines": lines_of(stdout)}


def _start_failure(program: Program, error: OSError | ValueError) -> RunError:
    failure = start_failure(program, error)
    if failure.kind != "input":
        return failure
    cause = "a value in env is too long for the system, or holds a NUL character"
    return RunError("input", f"the command cannot start: {cause}", "pass it by stdin")


class CommandRunner(RecordedStep):
    def __init__(self, run: RunContext, step: CommandStep, name: str, frame: Frame) -> None:
        super().__init__(run, step, name, frame)
        self.step = step
        self._env: dict[str, str] = {}
        self._stdin = ""
        self._exact_stdout: str | None = None  # if it is not UTF-8, which the event log must be

    async def perform(self) -> Outcome:
        outcome = await super().perform()
        if is_redacted(outcome.output) and self.run.readers.read(self.name):
            return Outcome(error=lost_output(self.name, self.run.recorder.run_id))
        if self._exact_stdout is None:
            return outcome
        return outcome._replace(output=_with_stdout(outcome.output, self._exact_stdout))

    def prepare(self) -> dict[str, str]:
        self._env = render_env(self.step.env, self.frame.names)
        self._stdin = render_text(self.step.stdin or "", self.frame.names)
        self.run.recorder.learn_secrets(self._env)
        return command_key(self.step, self._env, self._stdin, self.run.workspace, self.before)

    def recorded_output(self, recorded: EarlierCall) -> Any:
        output = super().recorded_output(recorded)
        if exact := recorded.call.result.artifacts.get(self._exact_name):
            return _with_stdout(output, json.loads(recorded.run.text(exact)))
        return output

    @property
    def _exact_name(self) -> str:
        return f"exact-stdout-{file_stem(self.name)}.json"

    def announce(self) -> None:
        recorder = self.run.recorder
        binding = Binding(
            environment=env_for_event(recorder, self._env), sandbox=rules_of(self.step.sandbox)
        )
        self.emit_started(binding, None, [], recorder.redactor.redact_all(self.step.run))
        if self._stdin:
            record_inputs(recorder, [InputValue("stdin", "stdin", self._stdin)], self.name)

    async def work(self, outer: Limits) -> None:
        try:
            await self._execute(outer)
        finally:
            if self.output:
                self._prepare_output()

    def _prepare_output(self) -> None:
        """Redact an output that no step reads, and save a stdout that is not UTF-8 exactly."""
        recorder = self.run.recorder
        if not self.run.readers.read(self.name):
            self.output = as_a_log(self.output, recorder.redactor)
        stdout = self.output["stdout"]
        if stdout != readable(stdout):
            self._exact_stdout, self.output = stdout, _with_stdout(self.output, readable(stdout))
            recorder.save_artifact(self._exact_name, json.dumps(stdout).encode(), self.name)

    async def _execute(self, outer: Limits) -> None:
        run, step = self.run, self.step
        stand_in = run.overrides.command(self.name)
        argv = stand_in or ["/bin/sh", "-c", step.run]
        sandbox = None if stand_in else step.sandbox
        enclosure = Enclosure(sandbox, self.name, step.writes, self._env) if sandbox else None
        env, stdin = run.programs.env_for(self.name, self._env), exact_bytes(self._stdin)
        program = Program(argv, run.workspace.root, env, stdin)
        out, err = BoundedLog(), BoundedLog()
        redact = run.recorder.redactor.redact_all
        live = shown_live(run.recorder.scratch, self.name, redact, stdout=out, stderr=err)
        with outer.narrowed("the command", step.timeout) as limits, live:
            limits.check()
            try:
                ended = await run.programs.run(program, limits, out.feed, err.feed, enclosure)
            except (OSError, ValueError) as error:
                raise _start_failure(program, error) from None
        run.progress.any_program_ran = True
        stdout, stderr = self._save_log("stdout", out), readable(self._save_log("stderr", err))
        self.output = {
            "exit_code": ended.code,
            "stdout": stdout,
            "stderr": stderr,
            "lines": lines_of(stdout),
            "json": None,
        }
        sizes = (out.size, out.digest, err.size, err.digest)
        run.recorder.emit(events.CommandEnded(ended.code, *sizes), self.name)
        if ended.stopped:
            limits.check()
        run.overrides.after_command(self.name)
        if ended.code != 0 and step.check:
            cause = f"{exit_in_words(ended.code)}{self._evidence(readable(stdout), stderr)}"
            is_setup = self.name == "setup" and "goal" in run.request.metadata
            fixes = [SETUP_FIX] if is_setup and step.sandbox else []
            raise RunError("command", f"{self._quoted} {cause}", *fixes)
        if step.gives_json:
            try:
                self.output["json"] = parse_json(stdout)
            except ValueError as error:
                if ended.code == 0:
                    raise self._no_json(error, is_cut=out.is_cut) from None

    def _evidence(self, stdout: str, stderr: str) -> str:
        """Quote the first failed test, or else the end of what it printed."""
        redact = self.run.recorder.redactor.redact_all
        stdout, stderr = redact(plain(stdout)), redact(plain(stderr))
        failed = failed_test(stdout) or failed_test(stderr)
        return f": {one_line(failed, 500)}" if failed else last_words(stderr or stdout)

    @property
    def _quoted(self) -> str:
        return f"`{one_line(self.step.run, 100)}`"

    def _no_json(self, error: ValueError, *, is_cut: bool) -> RunError:
        cause = "more than a log keeps; print less" if is_cut else f"no JSON ({error})"
        return RunError("invalid_output", f"{self._quoted} has format: json, but printed {cause}")

    def _save_log(self, stream: str, log: BoundedLog) -> str:
        """Save a stream's log, and return the text that a later step would get."""
        recorder, name = self.run.recorder, self.name
        if text := log.text(recorder.redactor.redact_all):
            recorder.save_artifact(f"{stream}-{file_stem(name)}.log", text.encode(), name)
        if log.is_cut:
            size = f"its {stream} has {log.size:,} bytes"
            recorder.warn(f"{size}, so later steps see only its head and tail", name)
            log.narrow(_MAX_CUT_OUTPUT)
        return log.text(recorder.redactor.redact_tokens, "surrogateescape")
