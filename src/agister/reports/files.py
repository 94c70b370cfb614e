"""A run's logs, patches and prompts, checked against their digests, and its state at an event."""

from pathlib import Path

from msgspec import Struct

from agister.common.advice import verify_advice
from agister.common.errors import AgisterError
from agister.common.text import count, listing, suggest
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader
from agister.record.model import LIVE, Artifact, Call, Record, Turn, is_within
from agister.record.run_folder import Damaged, RunFolder


class NotKept(AgisterError):
    category = "failed"


class Part(Struct):
    """One file of a run, and whose it is."""

    step: str | None
    kind: str  # stdout, stderr, verify or patch
    artifact: Artifact


def calls_of(record: Record, step: str | None = None) -> list[Call]:
    return [call for call in (*record.calls, *record.running) if is_within(call.step, step)]


def check_step(record: Record, step: str | None) -> None:
    names = {*(state.step for state in record.steps), *(call.step for call in calls_of(record))}
    if not (step is None or any(is_within(name, step) for name in names)):
        raise AgisterError(f"run {record.run_id} has no step {step!r}; {_meant(step, names)}")


def _meant(step: str, names: set[str]) -> str:
    nested = sorted(name for name in names if name.endswith(f"/{step}"))
    return f"did you mean {listing(nested)}?" if nested else suggest(step, names)


def read(run: RunFolder, artifact: Artifact) -> bytes:
    try:
        return run.read(artifact.path, artifact.digest)
    except Damaged as damage:
        raise DamagedRun(f"{damage}; {verify_advice(run.folder)}") from None


def record_at(folder: Path, seq: int) -> Record:
    """The record as it stood once that event was written."""
    record = LogReader(folder).record(at=seq)
    if record.events.count != seq:
        fix = f"give a number from 1 to {record.events.count}"
        raise AgisterError(f"the run has no event {seq}", fix, field="at")
    return record


def logs_in(call: Call) -> list[Part]:
    """In the order that they were written."""
    kept = call.result.artifacts.items()
    return [Part(call.step, n.partition("-")[0], file) for n, file in kept if n.endswith(".log")]


def logs_of(record: Record, step: str | None = None) -> list[Part]:
    return [log for call in calls_of(record, step) for log in logs_in(call)]


def changes_of(record: Record) -> Artifact | None:
    return record.result.artifacts.get("changes.patch")


def patches_of(record: Record, step: str | None = None) -> list[Part]:
    """To be applied in order. None means that nothing changed; not knowing is an error."""
    check_step(record, step)
    if step is None and (whole := changes_of(record)):
        return [Part(None, "patch", whole)]
    calls = calls_of(record, step)
    # What was taken back is no part of the steps around it, but can be asked for by name.
    gone = [s.step for s in record.steps if s.reverted and not is_within(step, s.step)]
    standing = (c for c in calls if not any(is_within(c.step, name) for name in gone))
    parts = [Part(call.step, "patch", call.patch) for call in standing if call.patch]
    if step is None and (record.status in (*LIVE, "lost") or record.result.files_changed):
        raise NotKept(f"run {record.run_id} is {record.status}, and {_what_there_is(record)}")
    if cut := [call.step for call in calls if call.status in ("running", "lost")]:
        raise NotKept(f"step {listing(cut)} has not ended, and {_what_there_is(record)}")
    if calls and all(call.content.before is None for call in calls):
        raise NotKept(f"run {record.run_id} recorded no content, so its changes are unknown")
    return parts


def _what_there_is(record: Record) -> str:
    steps = [call.step for call in record.calls if call.patch]
    ended = f"--step gives that of {listing(steps)}" if steps else "no step has left one"
    where = f", and git status in {record.in_place.path} shows the rest" if record.in_place else ""
    return f"has no patch; {ended}{where}"


def turns_of(record: Record, step: str, number: int | None = None) -> list[Turn]:
    """All the turns of one call, or only the one with that number."""
    check_step(record, step)
    asked = {call.step: call.turns for call in calls_of(record) if call.turns}
    if step not in asked:
        others = [name for name in asked if is_within(name, step)] or list(asked)
        fix = f"name one of {listing(others)}" if others else "nor did any other"
        raise AgisterError(f"step {step} sent nothing to an agent; {fix}")
    if turns := [turn for turn in asked[step] if number in (None, turn.number)]:
        return turns
    numbers = listing(str(turn.number) for turn in asked[step])
    raise AgisterError(f"step {step} has {count(len(asked[step]), 'turn')}; give --turn {numbers}")


def message_of(run: RunFolder, turn: Turn) -> bytes:
    if turn.message is None:
        raise NotKept(f"the message of turn {turn.number} could not be kept when it was sent")
    return read(run, turn.message)
