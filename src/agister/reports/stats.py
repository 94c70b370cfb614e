"""Cost, time, pass rate and repairs over many runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import reduce
from typing import NamedTuple

from msgspec import Struct, structs

from agister.common.errors import AgisterError
from agister.common.exact_text import readable
from agister.common.text import suggest
from agister.record.index.entries import Entry, Filter
from agister.record.index.query import find_runs
from agister.record.log.codec import DamagedRun
from agister.record.model import Call, Cost, Result, Timing
from agister.record.run_folder import DamagedFile, RunFolder
from agister.record.store import Store
from agister.reports.prompt_versions import Prompt, Prompts
from agister.reports.wins import WinCounter, Wins

GROUPINGS = ("workflow", "step", "agent", "prompt", "day")
_OF_CALLS = {"step", "agent", "prompt"}
_FAILURES = ("failed", "interrupted", "lost")
_CANNOT_START = (126, 127)  # a shell's codes for a program that is not executable, or not there
_CHECK_REPAIRS = ("verification_repair", "guard_repair")
_GOAL_CHECKS = ("goal.verify", "goal.trial")  # these runs complete even if the check fails
_DAMAGE = ["unreadable", "newer"]


class Figures(Struct, frozen=True, kw_only=True):
    """A rate or a mean is over what has ended, and is null when there is nothing to divide by."""

    first_used: str | None
    last_used: str | None
    count: int
    reused: int
    passed: int
    failed: int
    refused: int
    live: int
    pass_rate: float | None
    cost: Cost
    unknown_cost: int
    mean_usd: float | None
    seconds: float
    mean_seconds: float | None
    output_repairs: int
    verification_repairs: int
    mean_output_repairs: float | None
    mean_verification_repairs: float | None


class Row(Struct, frozen=True, kw_only=True):
    """One group's figures. A field that the runs are not grouped by is null."""

    workflow: str | None = None
    step: str | None = None
    agent: str | None = None
    prompt: str | None = None
    prompt_digest: str | None = None
    day: str | None = None
    figures: Figures


class UnreadableRun(Struct, frozen=True):
    run_id: str
    status: str
    problem: str | None


class Stats(Struct, frozen=True, kw_only=True):
    by: list[str]
    unit: str  # what is counted: run or call
    runs: int
    rows: list[Row]
    total: Figures
    damaged: list[UnreadableRun]
    wins: Wins


class _Work(NamedTuple):
    """What a run or a call adds to the figures."""

    verdict: str  # passed, failed, refused, live or session; or reused: only `reused` counts
    reused: int
    timing: Timing
    cost: Cost
    output_repairs: int
    verification_repairs: int


_Key = tuple[str | Prompt | None, ...]


def stats_of(store: Store, fitting: Filter | None = None, by: Sequence[str] = ()) -> Stats:
    by = list(dict.fromkeys(by)) or ["workflow"]
    for name in by:
        if name not in GROUPINGS:
            cause = f"runs have no {name!r} to group by"
            raise AgisterError(cause, suggest(name, GROUPINGS), field="by")
    groups: defaultdict[_Key, list[_Work]] = defaultdict(list)
    everything, runs, counter = [], 0, WinCounter()
    damaged = _damaged(store, fitting or Filter())
    for entry in find_runs(store, fitting).entries:
        if run := _read(store, entry, damaged):
            runs += 1
            counter.add(run.record)
            for key, work in _pieces(run, by):
                groups[key].append(work)
                everything.append(work)
    rows = [_row(by, key, _figures(works)) for key, works in groups.items()]
    return Stats(
        by=by,
        unit="run" if _OF_CALLS.isdisjoint(by) else "call",
        runs=runs,
        rows=sorted(rows, key=lambda row: _rank(by, row)),
        total=_figures(everything),
        damaged=list(damaged.values()),
        wins=counter.wins(),
    )


def _damaged(store: Store, fitting: Filter) -> dict[str, UnreadableRun]:
    """Find the damaged runs in the period. No other filter applies, as only a time is known."""
    page = find_runs(store, Filter(statuses=_DAMAGE, since=fitting.since, until=fitting.until))
    return {e.run_id: UnreadableRun(e.run_id, e.status, e.problem) for e in page.entries}


def _read(store: Store, entry: Entry, damaged: dict[str, UnreadableRun]) -> RunFolder | None:
    if entry.status in _DAMAGE:
        return None
    folder = store.folder(entry.run_id)
    try:
        return RunFolder(store.read(entry.run_id), folder)
    except DamagedRun as error:
        if folder.exists():  # or else it was deleted a moment ago
            damaged[entry.run_id] = UnreadableRun(entry.run_id, "unreadable", readable(str(error)))
        return None


def _pieces(run: RunFolder, by: list[str]) -> Iterator[tuple[_Key, _Work]]:
    record, prompts = run.record, Prompts(run)
    calls = [*record.calls, *record.running]
    if _OF_CALLS.isdisjoint(by):
        of_run = {"workflow": record.workflow, "day": _day(record.result)}
        work = _work(run, record.result, calls, _ends_badly(run))
        yield tuple(of_run[name] for name in by), work
        return
    for call in calls:
        if call.kind != "call" and ("agent" in by or "prompt" in by):
            continue
        is_reused = call.reused_from is not None
        groups: dict[str, str | Prompt | None] = {
            "workflow": record.workflow,
            "step": prompts.site(call.step),
            "agent": call.agent,
            "prompt": prompts.of(call) if "prompt" in by else None,
            "day": _day(record.result if is_reused else call.result),
        }
        work = _work(run, call.result, [call], bool(_exit_code(run, call)))
        if is_reused:
            work = work._replace(verdict="reused")
        yield tuple(groups[name] for name in by), work


def _exit_code(run: RunFolder, call: Call) -> int | None:
    """Return a command's exit code. With `check: false`, its step completes whatever that is."""
    if call.kind != "command":
        return None
    try:
        output = run.output(call)
    except DamagedFile:
        return None
    return output.get("exit_code") if isinstance(output, dict) else None


def _ends_badly(run: RunFolder) -> bool:
    """Whether the run is a goal's failed check, or ends in a command that could not start."""
    calls = run.record.calls
    if run.record.workflow in _GOAL_CHECKS:
        return any(_exit_code(run, call) for call in calls)
    return bool(calls) and _exit_code(run, calls[-1]) in _CANNOT_START


def _day(result: Result) -> str | None:
    try:
        return datetime.fromisoformat(result.timing.started).astimezone().date().isoformat()
    except (ValueError, OverflowError, OSError):
        return None


def _rank(by: list[str], row: Row) -> tuple[str, ...]:
    """Return a sort key that puts the versions of a prompt together, oldest first."""
    return *(getattr(row, name) or "" for name in by), row.figures.first_used or ""


def _row(by: list[str], key: _Key, figures: Figures) -> Row:
    names: dict[str, str | None] = {}
    for name, part in zip(by, key, strict=True):
        if isinstance(part, Prompt):
            names["prompt"], names["prompt_digest"] = part
        else:
            names[name] = part
    return Row(**names, figures=figures)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(sum(known) / len(known), 8) if known else None


def _work(run: RunFolder, result: Result, calls: list[Call], check_failed: bool) -> _Work:
    verdict = {"completed": "passed", "refused": "refused"}.get(result.status, "live")
    if result.status in _FAILURES or (verdict == "passed" and check_failed):
        verdict = "failed"
    if run.record.request.interactive and verdict in ("passed", "failed"):
        verdict = "session"  # how a person left it says nothing of the agent's work
    own = [call for call in calls if call.reused_from is None]
    turns = [turn for call in own for turn in call.turns]
    is_spending = any(turn.status == "running" for turn in turns)
    return _Work(
        verdict=verdict,
        reused=sum(call.reused_from is not None and call.kind != "adopt" for call in calls),
        timing=result.timing,
        cost=structs.replace(result.cost, usd=None) if is_spending else result.cost,
        output_repairs=sum(turn.kind == "output_repair" for turn in turns),
        verification_repairs=sum(turn.kind in _CHECK_REPAIRS for turn in turns),
    )


def _figures(works: list[_Work]) -> Figures:
    done = [work for work in works if work.verdict != "reused"]
    ended = [work for work in done if work.verdict in ("passed", "failed")]
    verdicts = Counter(work.verdict for work in done)
    unknown_cost = sum(work.cost.usd is None for work in done)
    mean_usd = _mean(work.cost.usd for work in ended)
    return Figures(
        first_used=min((work.timing.started for work in done), default=None),
        last_used=max((work.timing.started for work in done), default=None),
        count=len(done),
        reused=sum(work.reused for work in works),
        passed=verdicts["passed"],
        failed=verdicts["failed"],
        refused=verdicts["refused"],
        live=verdicts["live"],
        pass_rate=_mean(work.verdict == "passed" for work in ended),
        cost=reduce(Cost.plus, (work.cost for work in done), Cost()),
        unknown_cost=unknown_cost,
        mean_usd=None if unknown_cost and not mean_usd else mean_usd,
        seconds=round(sum((work.timing.seconds or 0 for work in done), 0.0), 3),
        mean_seconds=_mean(work.timing.seconds for work in ended),
        output_repairs=sum(work.output_repairs for work in done),
        verification_repairs=sum(work.verification_repairs for work in done),
        mean_output_repairs=_mean(work.output_repairs for work in ended),
        mean_verification_repairs=_mean(work.verification_repairs for work in ended),
    )
