"""The tries of a `best_of` step, with what each did and cost. It may still be running."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce

from msgspec import Struct, structs

from agister.record.model import (
    LIVE,
    RUN_FORK,
    Call,
    Cost,
    Error,
    Fork,
    Record,
    Selection,
    Spend,
    Try,
    fork_named,
    parts_of_try,
    spend_of,
)

# The nodes that the engine adds. Loading them from the plan would slow the commands that only read.
_CHECK, _JUDGE, _ADOPT = "_verify", "_judge", "_adopt"


class TryReport(Struct, frozen=True, kw_only=True):
    step: str
    agents: list[str]
    verdict: str  # a try's, or before the choice the status of its fork
    error: Error | None
    same_as: str | None
    label: str | None
    lines: int | None  # unknown before the choice
    fork: Fork | None
    calls: list[Call]  # its check too
    check: Call | None

    @property
    def spend(self) -> Spend:
        return spend_on(self.calls)

    @property
    def is_reused(self) -> bool:
        own = [call for call in self.calls if call is not self.check]
        return bool(own) and all(call.reused_from for call in own)

    @property
    def check_status(self) -> str | None:
        """`passed`, the status of a check that has not passed, or None if none was run."""
        if self.check is None:
            return None
        return "passed" if self.check.status == "completed" else self.check.status


class Contest(Struct, frozen=True):
    """One `best_of` step."""

    step: str
    selection: Selection | None  # None until it has chosen
    tries: list[TryReport]
    judge: Call | None


def spend_on(calls: Iterable[Call]) -> Spend:
    """Sum what calls cost when they were made. That of a turn under way is unknown."""
    return reduce(Spend.plus, map(_spend_on_one, calls), Spend())


def _spend_on_one(call: Call) -> Spend:
    spend = call.saved or spend_of(call.result)
    if any(turn.status == "running" for turn in call.turns):
        return structs.replace(spend, cost=spend.cost.plus(Cost(None)))
    return spend


def contests_of(record: Record) -> list[Contest]:
    """Return the run's `best_of` steps that were not skipped, in the order they started."""
    steps = [s.step for s in record.steps if s.kind == "best_of" and s.status != "skipped"]
    if not steps:
        return []
    parts = _Parts(record)
    return [parts.contest(step) for step in steps]


class _Parts:
    """A record's calls, forks and selections by name, as a loop may hold thousands of tries."""

    def __init__(self, record: Record) -> None:
        self._selections = {selection.step: selection for selection in record.selections}
        self._forks = {fork.name: fork for fork in record.forks}
        self._calls: defaultdict[str, list[Call]] = defaultdict(list)
        for call in (*record.calls, *record.running):
            for name in _with_groups(call.step):
                self._calls[name].append(call)
        self._begun: defaultdict[str, list[str]] = defaultdict(list)
        for name in self._forks:
            level = name.rpartition("/")[0]
            group, _, number = level.rpartition("/")
            if number.isdecimal():
                self._begun[group].append(name)

    def contest(self, step: str) -> Contest:
        selection = self._selections.get(step)
        if selection:
            tries = [self._report(each, each.lines) for each in selection.tries]
        else:
            begun = sorted(
                map(self._undecided, self._begun[step]), key=lambda t: (t.number, t.node)
            )
            tries = [self._report(each, None) for each in begun]
        return Contest(step, selection, tries, self._call(f"{step}/{_JUDGE}"))

    def _undecided(self, name: str) -> Try:
        fork, (_, number, node) = self._forks[name], parts_of_try(name)
        agents = dict.fromkeys(call.agent for call in self._calls[name] if call.agent)
        return Try(
            step=name,
            node=node,
            number=int(number),
            agents=list(agents),
            verdict=fork.status,
            error=fork.error,
        )

    def _report(self, made: Try, lines: int | None) -> TryReport:
        return TryReport(
            step=made.step,
            agents=made.agents,
            verdict=made.verdict,
            error=made.error,
            same_as=made.same_as,
            label=made.label,
            lines=lines,
            fork=self._forks.get(made.step),
            calls=self._calls[made.step],
            check=self._call(f"{made.step}/{_CHECK}"),
        )

    def _call(self, step: str) -> Call | None:
        return next((call for call in self._calls[step] if call.step == step), None)


def _with_groups(step: str) -> Iterator[str]:
    while step:
        yield step
        step = step.rpartition("/")[0]


def why(report: TryReport, selection: Selection | None) -> str:
    """Say why a try that has no error got its verdict."""
    match report.verdict:
        case "won" if selection:
            return "the judge chose it" if selection.judge else selection.reason
        case "passed" if selection and selection.judge:
            return f"the judge chose {'another' if selection.winner else 'none'}"
        case "passed" if selection and selection.winner:
            return "the winner's patch is no larger"
        case "duplicate":
            return f"the same content as {report.same_as}"
        case "unchanged":
            return "it changed nothing"
    return ""


def apply_words(record: Record, name: str) -> list[str] | None:
    """Return what `runs apply RUN` needs to take a fork's result, or None if there is none."""
    fork = fork_named(record, name)
    if fork is None or fork.patch is None or not fork.files_changed or record.status in LIVE:
        return None
    if name == RUN_FORK:
        return [] if record.status == "completed" else ["--unverified"]
    return None if try_to_take_whole(record, name) else ["--step", name]


def is_try(record: Record, name: str) -> bool:
    step, *rest = parts_of_try(name)
    return len(rest) == 2 and any((s.step, s.kind) == (step, "best_of") for s in record.steps)


def tries_around(record: Record, name: str) -> list[str]:
    """Return the tries that a step is a part of, the outermost first."""
    return [up for up in _with_groups(name.rpartition("/")[0]) if is_try(record, up)][::-1]


def adopted_try(record: Record, selection: Selection) -> str | None:
    """Return the winner, unless its adoption failed."""
    adoptions = (call for call in record.calls if call.step == f"{selection.step}/{_ADOPT}")
    return selection.winner if any(call.status == "completed" for call in adoptions) else None


def try_to_take_whole(record: Record, name: str) -> str | None:
    """Return the try that a fork cannot be applied apart from, as it would stay beside a rival.

    Only the tries inside a winner can be swapped.
    """
    around = tries_around(record, name)
    for outer in around:
        if not any(s.winner == outer and adopted_try(record, s) for s in record.selections):
            return outer
    return around[-1] if around and not is_try(record, name) else None
