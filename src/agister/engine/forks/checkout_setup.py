"""What prepares a fork: `copy` and `setup` of goals.yaml."""

from msgspec import Struct

from agister.common.errors import RunError
from agister.common.text import one_line
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.engine.recorder import Recorder, file_stem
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


async def run_setup(
    setup: ForkSetup, name: str, programs: Programs, recorder: Recorder, limits: Limits
) -> None:
    """Run `setup` in the fork `name`, and save its log. Raises RunError unless it succeeds."""
    assert setup.setup
    program = Program(["/bin/sh", "-c", setup.setup], programs.root, programs.env_for(name, {}))
    output = BoundedLog()
    with limits.narrowed("`setup`", setup.setup_timeout) as own:
        try:
            ended = await programs.run(program, own, output.feed, None)
        except ValueError:
            raise RunError("setup", "`setup` holds a NUL character", "take that out") from None
    log = output.text(recorder.redactor.redact_all)
    stem = f"setup-{file_stem(name)}" if name.strip(".") else "setup"
    saved = recorder.save_artifact(f"{stem}.log", log.encode())
    if ended.code == 0 and not ended.stopped:
        return
    limits.check()
    if ended.stopped and own.reason:
        raise RunError("setup", own.reason.cause, "raise `setup_timeout` in .agister/goals.yaml")
    shown = one_line(recorder.redactor.redact_all(setup.setup), 100)
    cause = f"the set-up `{shown}` {exit_in_words(ended.code)} in a new checkout"
    if saved and (last := one_line(log.strip().rpartition("\n")[2])):
        cause += f" (last line: {last}; the log is {saved.path})"
    fixes = ("correct `setup` in .agister/goals.yaml", "list the ignored files it needs in `copy`")
    raise RunError("setup", cause, *fixes)
