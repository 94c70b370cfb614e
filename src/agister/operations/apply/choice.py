"""Decide which of a run's forks is to be applied, and refuse a run that has none to give."""

from collections.abc import Iterator

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, Fix
from agister.common.text import listing, shorten, suggest
from agister.engine.replay.resume import successor_of
from agister.plan.model import JUDGE, BestOfStep
from agister.record.model import LIVE, RUN_FORK, Fork, Record, Selection, fork_named, parts_of_try
from agister.record.store import Store
from agister.reports.tries import apply_words, try_to_take_whole


class ApplyRefused(AgisterError):
    category = "conflict"


def choose_fork(store: Store, record: Record, step: str | None, *, unverified: bool) -> Fork:
    """Return the fork that `step` names, or else the one in which the whole run worked."""
    if record.status in LIVE:
        raise ApplyRefused(f"run {record.run_id} is still {record.status}", "wait for it to end")
    _refuse_redacted(record)
    fork = _whole(record) if step is None else _named(record, step)
    if outer := try_to_take_whole(record, fork.name):
        cause = f"{fork.name} cannot be taken apart from the try {outer}"
        whole = Fix(f"pass {{option}} {outer} to take all of that", "step")
        by_hand = "merge its patch by hand"
        raise ApplyRefused(cause, whole if apply_words(record, outer) else by_hand, field="step")
    if fork.result is None:
        what = f"run {record.run_id}" if step is None else fork.name
        cause = (
            f"{what} ended before its changes were recorded; any that it made are in {fork.path}"
        )
        raise ApplyRefused(cause, _go_on(store, record))
    if step is None and record.status != "completed" and fork.patch and not unverified:
        cause = f"run {record.run_id} is {record.status}, so its changes are not verified"
        anyway = Fix("pass {option} to apply them as they are", "unverified")
        raise ApplyRefused(cause, _go_on(store, record), anyway, field="unverified")
    return fork


def _refuse_redacted(record: Record) -> None:
    altered = (*record.redacted.changed, *record.redacted.dropped) if record.redacted else ()
    exact = ("artifacts/files-", "artifacts/bytes-")
    if needed := sorted({p for p in altered if p.endswith(".patch") or p.startswith(exact)}):
        cause = f"this copy is redacted, so {listing(needed, 3)} is not the original"
        raise ApplyRefused(cause, "use an export that is not redacted")


def _go_on(store: Store, record: Record) -> str:
    if record.request.interactive:
        again = agister_command("runs", "open", record.run_id)
        return f"open it again with `{again}`, leave it, and apply that run"
    if successor := successor_of(store, record.run_id):
        return f"apply run {successor.run_id}, which resumed it"
    if record.status == "completed" or not store.folder(record.run_id).is_dir():
        return "run the workflow again"
    return f"go on with `{agister_command('runs', 'resume', record.run_id)}`"


def _whole(record: Record) -> Fork:
    if fork := fork_named(record, RUN_FORK):
        return fork
    if record.in_place is None or record.request.worktree:
        raise ApplyRefused(f"run {record.run_id} ended before it began any work")
    cause = (
        f"run {record.run_id} worked in place, so its changes were made in {record.in_place.path}"
    )
    patch = agister_command("runs", "patch", record.run_id)
    fixes: list[str | Fix] = [f"to make them elsewhere, give `{patch}` to git apply"]
    if entries := _offered(record):
        fixes.insert(0, Fix(f"name one of {listing(entries)} with {{option}}", "step"))
    raise ApplyRefused(cause, *fixes)


def _entries(record: Record) -> dict[str, Fork]:
    forks = (fork for fork in record.forks if fork.name.rpartition("/")[2] not in (RUN_FORK, JUDGE))
    return {fork.name: fork for fork in forks}


def _offered(record: Record) -> list[str]:
    return [name for name in _entries(record) if not try_to_take_whole(record, name)]


def _named(record: Record, step: str) -> Fork:
    entries = _entries(record)
    fitting = [step] if step in entries else [name for name in entries if name.endswith(f"/{step}")]
    offered = _offered(record)
    fitting = [name for name in fitting if name in offered] or fitting[:1]
    if len(fitting) == 1:
        return entries[fitting[0]]
    if fitting:
        raise AgisterError(f"{step} fits {listing(fitting, 20)}", "name one in full", field="step")
    cause = f"run {record.run_id} has no try or isolated entry {shorten(step, 60)!r}"
    fix = suggest(step, offered) if offered else Fix("leave out {option}", "step")
    raise AgisterError(cause, fix, field="step")


def selection_of(record: Record, fork: Fork) -> Selection | None:
    """Return the choice in which this fork was a try. A run that stopped first has chosen none."""
    step = parts_of_try(fork.name)[0]
    if chosen := next((each for each in record.selections if each.step == step), None):
        return chosen
    is_best_of = any((each.step, each.kind) == (step, BestOfStep.kind) for each in record.steps)
    return Selection(step=step, winner=None, reason="") if is_best_of else None


def tries_of(record: Record, selection: Selection) -> list[Fork]:
    """Return the forks of the tries that changed something."""
    forks = (fork for fork in _entries(record).values() if fork.patch and fork.result)
    return [fork for fork in forks if parts_of_try(fork.name)[0] == selection.step]


def doubts_about(record: Record, fork: Fork) -> Iterator[str]:
    """Yield a warning for each reason not to trust the fork's changes."""
    selection = selection_of(record, fork)
    tries = (each for each in selection.tries if each.step == fork.name) if selection else ()
    error = next((each.error for each in tries if each.error), fork.error)
    if fork.name != RUN_FORK and error and error.kind != "conflict":
        yield f"{fork.name} did not pass ({error.kind}), so its changes are not verified"
    elif record.status != "completed" and fork.name == RUN_FORK:
        yield f"the run is {record.status}, so its changes are not verified"
