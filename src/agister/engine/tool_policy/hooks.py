"""Run the commands of `tools.hooks`, and record what each decided."""

import asyncio
import json
from typing import Any, Literal

import msgspec

from agister.common.durations import show_duration
from agister.common.errors import RunError, reason
from agister.common.files import MIB
from agister.common.jsonvalues import MAX_DEPTH, as_text, is_deeper_than, map_strings, parse_json
from agister.common.text import one_line, shorten
from agister.engine.context import PendingRun
from agister.engine.limits import Limits
from agister.engine.recorder import Recorder
from agister.engine.tool_policy.hook_scripts import pinned_scripts, without_worktree
from agister.record import events
from agister.runtimes.protocol import Decision, ToolReturned, TurnRequest, exit_in_words, last_words
from agister.settings.formats.process import Hooks
from agister.supervisor.capture import BoundedLog
from agister.supervisor.process import Program

_MAX_OUTPUT = 16 * MIB
_CANNOT_START = (126, 127)  # the shell's exit codes
_MAX_RECORDED = 8000  # characters of a value in an event


class _BeforeAnswer(msgspec.Struct, forbid_unknown_fields=True):
    decision: Literal["allow", "deny"] = "allow"
    reason: str | None = None
    arguments: dict[str, Any] | None = None


class _AfterAnswer(msgspec.Struct, forbid_unknown_fields=True):
    decision: Literal["allow", "deny"] = "allow"
    reason: str | None = None
    result: Any = msgspec.UNSET


class _HookFailed(Exception):
    pass


class _HookCannotStart(_HookFailed):
    pass


def for_event(recorder: Recorder, value: Any) -> Any:
    """Redact a value, and shorten it for an event."""
    if is_deeper_than(value, MAX_DEPTH):
        return None
    # Cut after redacting, or half of a secret could be left.
    redact = recorder.redactor.redact_all
    clean = map_strings(value, lambda text: shorten(redact(text[:32_768]), _MAX_RECORDED // 2))
    return clean if len(as_text(clean)) <= _MAX_RECORDED else shorten(as_text(clean), _MAX_RECORDED)


class HookRunner:
    def __init__(self, run: PendingRun, hooks: Hooks, turn: TurnRequest, runtime: str) -> None:
        self._run = run
        self._hooks = Hooks() if run.overrides.is_test else hooks  # a test lacks their scripts
        self._turn = turn
        self._about = {"step": turn.step, "runtime": runtime, "cwd": str(turn.cwd)}
        self._one_at_a_time = asyncio.Lock()
        self._warned_of: set[str] = set()

    async def before(
        self, tool: str, arguments: Any, permissions: list[str], limits: Limits, *, can_edit: bool
    ) -> Decision:
        """Pass a call through each hook in turn, until one denies it."""
        current = arguments
        for command in self._hooks.before:
            call = {"when": "before", "tool": tool, "arguments": current}
            try:
                answer = await self._ask(command, call, permissions, _BeforeAnswer, limits)
                edits = answer.decision == "allow" and answer.arguments not in (None, current)
                if edits and not can_edit:
                    raise _HookFailed(f"edited the call, which {self._about['runtime']} cannot do")
            except _HookFailed as failure:
                self._failed(command, call, f"{failure}", "the call was denied")
                if isinstance(failure, _HookCannotStart):  # it would deny every call
                    cause = f"the hook `{one_line(command, 80)}` {failure}"
                    cause = for_event(self._run.recorder, cause)
                    raise RunError("settings", cause, "mend the hook") from None
                return Decision(False, "A hook failed, so this call was denied.")
            if answer.decision == "deny":
                self._record(command, call, "deny", answer.reason)
                because = f": {answer.reason}" if answer.reason else "."
                return Decision(False, f"A hook denied this call{because}")
            edited = answer.arguments if edits else None
            self._record(command, call, "edit" if edits else "allow", answer.reason, edited)
            current = edited if edits else current
        return Decision(True, edited=None if current == arguments else current)

    async def after(self, returned: ToolReturned, permissions: list[str], limits: Limits) -> None:
        """Pass a result through each hook in turn, and record what is left of it."""
        if not self._hooks.after:
            return
        tool, arguments, is_withheld = returned.call.tool, returned.call.input, False
        call = {"when": "after", "tool": tool, "arguments": arguments}
        call |= {"result": returned.result, "failed": returned.failed}
        for command in self._hooks.after:
            try:
                answer = await self._ask(command, call, permissions, _AfterAnswer, limits)
            except _HookFailed as failure:
                self._failed(command, call, f"{failure}", "the result is not recorded")
                is_withheld = True
                break
            is_withheld = answer.decision == "deny"
            replaces = not is_withheld and answer.result is not msgspec.UNSET
            self._record(command, call, "replace" if replaces else answer.decision, answer.reason)
            if is_withheld:
                break
            call["result"] = answer.result if replaces else call["result"]
        recorder, kept = self._run.recorder, None if is_withheld else call["result"]
        tool, arguments, kept = (for_event(recorder, value) for value in (tool, arguments, kept))
        event = events.ToolResultKept(tool, arguments, returned.failed, kept, is_withheld)
        recorder.emit(event, self._turn.step)

    def _record(
        self, command: str, call: dict[str, Any], decision: str, why: str | None, edited: Any = None
    ) -> None:
        recorder = self._run.recorder
        values = (call["when"], command, call["tool"], decision, why, edited)
        recorder.emit(
            events.ToolHookEnded(*(for_event(recorder, v) for v in values)), self._turn.step
        )

    def _failed(self, command: str, call: dict[str, Any], failure: str, outcome: str) -> None:
        self._record(command, call, "failed", failure)
        warning = f"the hook `{one_line(command, 80)}` {failure}, so {outcome}"
        self._run.recorder.warn_once(for_event(self._run.recorder, warning))

    async def _ask(
        self, command: str, call: dict[str, Any], permissions: list[str], form: Any, limits: Limits
    ) -> Any:
        given = json.dumps({**call, "permissions": permissions, **self._about}).encode() + b"\n"
        async with self._one_at_a_time:
            # The error output of an `after` hook could quote the result that it is to hide.
            printed = await self._output(command, given, limits, quotes=form is _BeforeAnswer)
        try:
            return msgspec.convert(parse_json(printed) if printed.strip() else {}, form)
        except msgspec.ValidationError as error:
            raise _HookFailed(f"printed no valid answer ({one_line(str(error), 200)})") from None
        except ValueError:
            raise _HookFailed("printed something other than JSON") from None

    async def _output(self, command: str, given: bytes, limits: Limits, *, quotes: bool) -> bytes:
        run, stdout, stderr = self._run, bytearray(), BoundedLog(4096)
        folder = await pinned_scripts(run, self._hooks)
        env = without_worktree(run.programs.env_for(self._turn.step, {}), run.workspace)
        program = Program(["/bin/sh", "-c", command], folder, env | {"PWD": str(folder)}, given)
        with limits.narrowed("the hook", self._hooks.timeout) as own:

            def collect(chunk: bytes) -> None:
                if len(stdout) <= _MAX_OUTPUT:
                    stdout.extend(chunk)
                else:
                    own.stop(None)

            try:
                ended = await run.programs.run(program, own, collect, stderr.feed)
            except (OSError, ValueError) as error:
                why = reason(error) if isinstance(error, OSError) else error
                raise _HookCannotStart(f"could not start ({why})") from None
        if len(stdout) > _MAX_OUTPUT:
            raise _HookFailed("printed over 16 MiB")
        if ended.stopped and limits.stopped.is_set():
            raise _HookFailed("was stopped before it answered")
        if ended.stopped:
            raise _HookFailed(f"gave no answer in {show_duration(self._hooks.timeout)}")
        errors = stderr.text(run.recorder.redactor.redact_all).strip() if quotes else ""
        if ended.code != 0:
            kind = _HookCannotStart if ended.code in _CANNOT_START else _HookFailed
            raise kind(f"{exit_in_words(ended.code)}{last_words(errors)}")
        # A shell script goes on after a command that failed, and may then have checked nothing.
        if errors and not stdout.strip() and command not in self._warned_of:
            self._warned_of.add(command)
            warning = f"the hook `{one_line(command, 80)}` allowed a call, with only error output"
            run.recorder.warn_once(for_event(run.recorder, warning + last_words(errors)))
        return bytes(stdout)
