"""A run's logs, patches and prompts, checked against their digests, and its state at an event."""

import re
from pathlib import Path

from msgspec import Struct

from agister.common.advice import verify_advice
from agister.common.errors import AgisterError, Fix
from agister.common.text import count, listing, suggest
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader
from agister.record.model import (
    LIVE,
    RUN_FORK,
    Artifact,
    Call,
    Fork,
    Record,
    Turn,
    calls_by_step,
    fork_named,
    is_within,
)
from agister.record.run_folder import DamagedFile, RunFolder

_SETUP_LOG = re.compile(r"setup(?:-(.+))?\.log")


class NotKept(AgisterError):
    category = "failed"


class StepFile(Struct):
    """One file of a run, and whose it is."""

    step: str | None
    kind: str  # setup, stdout, stderr, verify, guards or patch
    artifact: Artifact


def calls_of(record: Record, step: str | None = None) -> list[Call]:
    return [call for call in (*record.calls, *record.running) if is_within(call.step, step)]


def standing_calls(record: Record, step: str | None = None) -> list[Call]:
    """Return the calls that worked where that step does.

    Those in forks inside it are left out: what is kept of their work comes by an adoption.
    """
    return [
        call
        for call in calls_of(record, step)
        if call.workspace in (None, RUN_FORK, step) or not is_within(call.workspace, step)
    ]


def changed_in(record: Record) -> list[str]:
    """Return the changed files. For a run that never ended, they are those of its steps."""
    if record.status not in (*LIVE, "lost"):
        return record.result.files_changed
    return sorted({path for call in standing_calls(record) for path in call.result.files_changed})


def fork_around(record: Record, step: str | None = None) -> Fork | None:
    """Return the fork in which a step, or the run, worked. An adoption is not in its entry's."""
    if call := calls_by_step(record).get(step or ""):
        return fork_named(record, call.workspace or "")
    around = (f for f in record.forks if f.name == RUN_FORK or is_within(step, f.name))
    return max(around, key=lambda fork: (fork.name != RUN_FORK, len(fork.name)), default=None)


def check_step(record: Record, step: str | None) -> None:
    names = {*(state.step for state in record.steps), *(call.step for call in calls_of(record))}
    names |= {fork.name for fork in record.forks if fork.name != RUN_FORK}
    names |= {log.step for log in setup_logs(record) if log.step}  # it may have got no further
    if step is None or any(is_within(name, step) for name in names):
        return
    nested = sorted(name for name in names if name.endswith(f"/{step}"))
    fix = f"did you mean {listing(nested)}?" if nested else suggest(step, names)
    raise AgisterError(f"run {record.run_id} has no step {step!r}", fix, field="step")


def read(run: RunFolder, artifact: Artifact) -> bytes:
    try:
        return run.read(artifact.path, artifact.digest)
    except DamagedFile as damage:
        raise DamagedRun(str(damage), verify_advice(run.folder)) from None


def text(run: RunFolder, artifact: Artifact) -> str:
    return read(run, artifact).decode(errors="replace")


def record_at(folder: Path, seq: int) -> Record:
    """Return the record as it stood once that event was written."""
    record = LogReader(folder).record(at=seq)
    if record.events.count != seq:
        fix = f"give a number from 1 to {record.events.count}"
        raise AgisterError(f"the run has no event {seq}", fix, field="at")
    return record


def logs_in(call: Call) -> list[StepFile]:
    """Return a call's logs, in the order that they were written."""
    kept = call.result.artifacts.items()
    return [
        StepFile(call.step, n.partition("-")[0], file) for n, file in kept if n.endswith(".log")
    ]


def setup_logs(record: Record) -> list[StepFile]:
    """Return what each fork's set-up printed. A file's name has its step, with dots for slashes."""
    kept = record.result.artifacts.items()
    found = ((_SETUP_LOG.fullmatch(name), file) for name, file in kept if file.bytes)
    return [StepFile(m[1] and m[1].replace(".", "/"), "setup", file) for m, file in found if m]


def logs_of(record: Record, step: str | None = None) -> list[StepFile]:
    setups = [log for log in setup_logs(record) if is_within(log.step, step)]
    return [*setups, *(log for call in calls_of(record, step) for log in logs_in(call))]


def changes_of(record: Record) -> Artifact | None:
    return record.result.artifacts.get("changes.patch")


def patches_of(record: Record, step: str | None = None) -> list[StepFile]:
    """Return patches to apply in order: none if nothing changed. Raises if that is unknown."""
    check_step(record, step)
    if step is None and (whole := changes_of(record)):
        return [StepFile(None, "patch", whole)]
    fork = fork_named(record, step or "")
    if fork and fork.result:
        return [StepFile(step, "patch", fork.patch)] if fork.patch else []
    _check_not_only_tries(record, step)
    calls = standing_calls(record, step)
    # A reverted step is left out of its group's patches, but can be asked for by name.
    reverted = [s.step for s in record.steps if s.reverted and not is_within(step, s.step)]
    standing = (c for c in calls if not any(is_within(c.step, name) for name in reverted))
    parts = [StepFile(call.step, "patch", call.patch) for call in standing if call.patch]
    if step is None and (record.status in (*LIVE, "lost") or record.result.files_changed):
        raise _no_patch(f"run {record.run_id} is {record.status}", record)
    forks = [fork for fork in record.forks if step and is_within(fork.name, step)]
    unended = [call.step for call in calls if call.status in ("running", "lost")]
    if unended := unended or [fork.name for fork in forks if fork.status in ("running", "lost")]:
        raise _no_patch(f"step {listing(unended)} has not ended", record, unended[0])
    if calls and all(call.content.before is None for call in calls):
        raise NotKept(f"run {record.run_id} recorded no content, so its changes are unknown")
    return parts


def _check_not_only_tries(record: Record, step: str | None) -> None:
    """Refuse a name such as `fix/2`, as the patches of its tries cannot be applied in order."""
    group = (step or "").rpartition("/")[0]
    if any(state.step == group and state.kind == "best_of" for state in record.steps):
        tries = [fork.name for fork in record.forks if fork.name.rpartition("/")[0] == step]
        if tries:
            cause = f"each try in {step} has a patch of its own"
            raise AgisterError(cause, f"name one of {listing(tries)}", field="step")


def _no_patch(why: str, record: Record, step: str | None = None) -> NotKept:
    steps = [call.step for call in record.calls if call.patch]
    place = fork_around(record, step) or record.in_place
    where = f", and git status in {place.path} shows the rest" if place else ""
    fix = Fix(f"no step has left one{where}")
    if steps:
        fix = Fix(f"{{option}} gives that of {listing(steps)}{where}", "step")
    return NotKept(f"{why}, and has no patch", fix)


def turns_of(record: Record, step: str, number: int | None = None) -> list[Turn]:
    """Return all the turns of one call, or only the one with that number."""
    check_step(record, step)
    turns_by_step = {call.step: call.turns for call in calls_of(record) if call.turns}
    if step not in turns_by_step:
        others = [name for name in turns_by_step if is_within(name, step)] or list(turns_by_step)
        fix = f"name one of {listing(others)}" if others else "nor did any other"
        raise AgisterError(f"step {step} sent nothing to an agent", fix, field="step")
    if turns := [turn for turn in turns_by_step[step] if number in (None, turn.number)]:
        return turns
    numbers = listing(str(turn.number) for turn in turns_by_step[step])
    cause = f"step {step} has {count(len(turns_by_step[step]), 'turn')}"
    raise AgisterError(cause, Fix(f"give {{option}} {numbers}", "turn"), field="turn")


def message_of(run: RunFolder, turn: Turn) -> bytes:
    if turn.message is None and turn.kind == "interactive":
        raise NotKept("a person wrote the messages of this session, and only its program has them")
    if turn.message is None:
        raise NotKept(f"the message of turn {turn.number} could not be kept when it was sent")
    return read(run, turn.message)
