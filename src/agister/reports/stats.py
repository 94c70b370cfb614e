"""Cost, time, pass rate and repairs over many runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, structs

from agister.common.errors import AgisterError
from agister.common.jsonvalues import encodable
from agister.common.text import suggest
from agister.record.index.entries import Entry, Filter
from agister.record.index.query import find_runs
from agister.record.log.codec import DamagedRun
from agister.record.model import Call, Cost, Result
from agister.record.run_folder import Damaged, RunFolder
from agister.record.store import Store
from agister.reports.prompt_versions import Prompt, Prompts

GROUPINGS = ("workflow", "step", "agent", "prompt", "day")
_OF_CALLS = {"step", "agent", "prompt"}
_FAILURES = ("failed", "interrupted", "lost")
_CANNOT_START = (126, 127)  # a shell's codes for a program that is not executable, or not there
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


class _Work(NamedTuple):
    """A run or a call."""

    result: Result
    calls: list[Call]
    check_failed: bool  # even if it completed
    is_reused: bool = False


_Key = tuple[str | Prompt | None, ...]


def stats_of(store: Store, fitting: Filter | None = None, by: Sequence[str] = ()) -> Stats:
    by = list(dict.fromkeys(by)) or ["workflow"]
    for name in by:
        if name not in GROUPINGS:
            cause = f"runs have no {name!r} to group by"
            raise AgisterError(cause, suggest(name, GROUPINGS), field="by")
    tallies: defaultdict[_Key, _Tally] = defaultdict(_Tally)
    total, runs = _Tally(), 0
    damaged = _damaged(store, fitting or Filter())
    for entry in find_runs(store, fitting).entries:
        if run := _read(store, entry, damaged):
            runs += 1
            for key, work in _pieces(run, by):
                tallies[key].add(work)
                total.add(work)
    keys = sorted(tallies, key=lambda key: _rank(key, tallies[key]))
    return Stats(
        by=by,
        unit="run" if _OF_CALLS.isdisjoint(by) else "call",
        runs=runs,
        rows=[_row(by, key, tallies[key]) for key in keys],
        total=total.figures(),
        damaged=list(damaged.values()),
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
            damaged[entry.run_id] = UnreadableRun(entry.run_id, "unreadable", encodable(str(error)))
        return None


def _pieces(run: RunFolder, by: list[str]) -> Iterator[tuple[_Key, _Work]]:
    record, prompts = run.record, Prompts(run)
    calls = [*record.calls, *record.running]
    if _OF_CALLS.isdisjoint(by):
        of_run = {"workflow": record.workflow, "day": _day(record.result)}
        yield tuple(of_run[name] for name in by), _Work(record.result, calls, _ends_badly(run))
        return
    for call in calls:
        if call.kind == "command" and ("agent" in by or "prompt" in by):
            continue
        is_reused = call.reused_from is not None
        groups: dict[str, str | Prompt | None] = {
            "workflow": record.workflow,
            "step": prompts.site(call.step),
            "agent": call.agent,
            "prompt": prompts.of(call) if "prompt" in by else None,
            "day": _day(record.result if is_reused else call.result),
        }
        work = _Work(call.result, [call], bool(_exit_code(run, call)), is_reused)
        yield tuple(groups[name] for name in by), work


def _exit_code(run: RunFolder, call: Call) -> int | None:
    """Return a command's exit code. With `check: false`, its step completes whatever that is."""
    if call.kind != "command":
        return None
    try:
        output = run.output(call)
    except Damaged:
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


def _rank(key: _Key, tally: "_Tally") -> tuple[str, ...]:
    """Return a sort key that puts the versions of a prompt together, oldest first."""
    names = (part.name if isinstance(part, Prompt) else part or "" for part in key)
    return *names, tally.first or ""


def _row(by: list[str], key: _Key, tally: "_Tally") -> Row:
    names: dict[str, str | None] = {}
    for name, part in zip(by, key, strict=True):
        if isinstance(part, Prompt):
            names["prompt"], names["prompt_digest"] = part
        else:
            names[name] = part
    return Row(**names, figures=tally.figures())


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(sum(known) / len(known), 8) if known else None


class _Tally:
    def __init__(self) -> None:
        self.first: str | None = None
        self._last: str | None = None
        self._counts: Counter[str] = Counter()
        self._turns: Counter[str] = Counter()
        self._samples: defaultdict[str, list[float | None]] = defaultdict(list)
        self._cost, self._seconds = Cost(), 0.0

    def add(self, work: _Work) -> None:
        own = [call for call in work.calls if call.reused_from is None]
        self._counts["reused"] += len(work.calls) - len(own)
        if work.is_reused:
            return
        result, cost = work.result, _cost(work.result, own)
        turns = Counter(turn.kind for call in own for turn in call.turns)
        started, verdict = result.timing.started, _verdict(work)
        self.first, self._last = min(self.first or started, started), max(self._last or "", started)
        self._counts.update(["count", verdict, *(["unknown"] if cost.usd is None else [])])
        self._turns += turns
        self._cost = self._cost.plus(cost)
        self._seconds += result.timing.seconds or 0
        if verdict in ("passed", "failed"):
            self._samples["passed"].append(verdict == "passed")
            self._samples["usd"].append(cost.usd)
            self._samples["seconds"].append(result.timing.seconds)
            for kind in ("output_repair", "verification_repair"):
                self._samples[kind].append(turns[kind])

    def figures(self) -> Figures:
        counts, samples = self._counts, self._samples
        mean_usd = _mean(samples["usd"])
        return Figures(
            first_used=self.first,
            last_used=self._last,
            count=counts["count"],
            reused=counts["reused"],
            passed=counts["passed"],
            failed=counts["failed"],
            refused=counts["refused"],
            live=counts["live"],
            pass_rate=_mean(samples["passed"]),
            cost=self._cost,
            unknown_cost=counts["unknown"],
            mean_usd=None if counts["unknown"] and not mean_usd else mean_usd,
            seconds=round(self._seconds, 3),
            mean_seconds=_mean(samples["seconds"]),
            output_repairs=self._turns["output_repair"],
            verification_repairs=self._turns["verification_repair"],
            mean_output_repairs=_mean(samples["output_repair"]),
            mean_verification_repairs=_mean(samples["verification_repair"]),
        )


def _verdict(work: _Work) -> str:
    status = work.result.status
    if status in _FAILURES or (status == "completed" and work.check_failed):
        return "failed"
    return {"completed": "passed", "refused": "refused"}.get(status, "live")


def _cost(result: Result, calls: list[Call]) -> Cost:
    """Return the cost, as unknown while a turn is under way."""
    is_spending = any(turn.status == "running" for call in calls for turn in call.turns)
    return structs.replace(result.cost, usd=None) if is_spending else result.cost
