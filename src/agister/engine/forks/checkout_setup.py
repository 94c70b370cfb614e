"""What prepares a fork: `copy` and `setup` of goals.yaml."""

from msgspec import Struct

from agister.common.errors import RunError
from agister.common.log_text import plain
from agister.common.text import one_line
from agister.engine.errors import restated
from agister.engine.limits import Limits
from agister.engine.live_log import shown_live
from agister.engine.programs import Programs
from agister.engine.recorder import Recorder, file_stem
from agister.engine.sandbox.enclosure import SETUP_FIX, Enclosure
from agister.record import events
from agister.record.model import step_of_fork
from agister.runtimes.protocol import exit_in_words
from agister.settings.catalog import Document, Settings
from agister.settings.files import Ref
from agister.supervisor.capture import BoundedLog
from agister.supervisor.process import Program


class ForkSetup(Struct, frozen=True):
    copy: list[str] = []
    setup: str | None = None
    setup_timeout: float | None = None
    documents: list[Document] = []


def fork_setup(settings: Settings) -> ForkSetup:
    if (document := settings.get(Ref("goals", "goals"))) is None:
        return ForkSetup()
    if document.problems or document.value is None:
        raise RunError("settings", "\n".join(map(str, document.problems)))
    goals = document.value
    return ForkSetup(goals.copy, goals.setup, goals.setup_timeout, [document])


class SetupRun:
    """One run of `setup`, in the fork `name`."""

    def __init__(self, setup: ForkSetup, name: str, recorder: Recorder) -> None:
        self._setup, self._name, self._recorder = setup, name, recorder
        self._log_name = f"setup-{file_stem(name)}.log" if name.strip(".") else "setup.log"
        self._log: str | None = None

    async def run(self, programs: Programs, limits: Limits) -> None:
        """Raise RunError unless it succeeds."""
        command, redact = self._setup.setup or "", self._recorder.redactor.redact_all
        env, output = programs.env_for(self._name, {}), BoundedLog()
        program = Program(["/bin/sh", "-c", command], programs.root, env)
        step = step_of_fork(self._name)
        self._recorder.emit(events.SetupStarted(redact(command)), step)
        sandbox = programs.sandboxes.of_setup
        enclosure = Enclosure(sandbox, step, writes=True) if sandbox else None
        live = shown_live(self._recorder.scratch, step, redact, setup=output)
        with limits.narrowed("`setup`", self._setup.setup_timeout) as own, live:
            try:
                ended = await programs.run(program, own, output.feed, None, enclosure)
            except ValueError:
                raise RunError("setup", "`setup` holds a NUL character", "take that out") from None
        self._log = output.text(redact)
        if ended.code == 0 and not ended.stopped:
            return
        limits.check()
        if ended.stopped and own.reason and own.reason.kind != "timeout":  # its sandbox ended it
            raise restated(own.reason, kind="setup")
        if ended.stopped and own.reason:
            fix = "raise `setup_timeout` in .agister/goals.yaml"
            raise RunError("setup", own.reason.cause + self._evidence(), fix)
        failed = f"the set-up `{one_line(redact(command), 100)}` {exit_in_words(ended.code)}"
        fixes = [
            "correct `setup` in .agister/goals.yaml",
            "list the ignored files it needs in `copy`",
        ]
        if sandbox:
            fixes.insert(0, SETUP_FIX)
        error = RunError("setup", f"{failed} in a new checkout{self._evidence()}", *fixes)
        raise programs.sandboxes.explained(error, step, "setup_sandbox.domains")

    def _evidence(self) -> str:
        last = plain(self._log or "").strip().rpartition("\n")[2]
        last = one_line(self._recorder.redactor.redact_all(last))
        return f" (last line: {last}; the log is artifacts/{self._log_name})" if last else ""

    def save_log(self) -> None:
        if self._log is not None:
            self._recorder.save_artifact(self._log_name, self._log.encode())
