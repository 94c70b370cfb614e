"""Which agent wins a `best_of` how often, and at what cost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from msgspec import Struct

from agister.record.model import Call, Cost, Record
from agister.reports.tries import Contest, TryReport, contests_of, spend_on

_CallId = tuple[str, str]  # the run that really made it, and its step
_TryId = frozenset[_CallId]


class AgentWins(Struct, frozen=True, kw_only=True):
    agents: list[str]  # several if they made a try together, and none if only commands did
    selections: int
    wins: int
    shared_wins: int
    win_rate: float
    tries: int
    passed: int
    cost: Cost
    unknown_cost: int
    mean_usd: float | None
    usd_per_win: float | None
    mean_seconds: float

    def cost_of(self, usd: float | None) -> Cost:
        """Return one of its means as a cost, which is an estimate if the total is."""
        return Cost(usd, usd or 0, self.cost.estimated)


class Wins(Struct, frozen=True, kw_only=True):
    selections: int
    no_winner: int
    repeated: int
    judge_cost: Cost
    rows: list[AgentWins]


class _Entrant(NamedTuple):
    """One try in one selection."""

    id: _TryId
    agents: tuple[str, ...]
    has_won: bool
    has_passed: bool
    costs: dict[_CallId, Cost]
    seconds: float


class _Choice(NamedTuple):
    ids: frozenset[_TryId]
    entrants: list[_Entrant]
    has_winner: bool


class WinCounter:
    """Counts the selections of runs that are added newest first."""

    def __init__(self) -> None:
        self._choices: list[_Choice] = []
        self._judges: dict[_CallId, Cost] = {}

    def add(self, record: Record) -> None:
        for contest in contests_of(record) if record.selections else ():
            entrants = list(_entrants(record, contest))
            if contest.selection and entrants:
                ids = frozenset(entrant.id for entrant in entrants)
                self._choices.append(_Choice(ids, entrants, bool(contest.selection.winner)))
                if judge := contest.judge:
                    self._judges[_id_of(record, judge)] = spend_on([judge]).cost

    def wins(self) -> Wins:
        choices = _without_repeats(self._choices)
        by_agents: defaultdict[tuple[str, ...], list[_Choice]] = defaultdict(list)
        for choice in choices:
            for agents in {entrant.agents for entrant in choice.entrants}:
                by_agents[agents].append(choice)
        rows = [_row(agents, entered) for agents, entered in by_agents.items()]
        return Wins(
            selections=len(choices),
            no_winner=sum(not choice.has_winner for choice in choices),
            repeated=len(self._choices) - len(choices),
            judge_cost=_total(self._judges.values()),
            rows=sorted(rows, key=lambda row: (-row.win_rate, -row.wins, row.agents)),
        )


def _id_of(record: Record, call: Call) -> _CallId:
    return call.made_by or call.reused_from or record.run_id, call.step


def _entrants(record: Record, contest: Contest) -> Iterator[_Entrant]:
    """Yield the tries that ran a call. A duplicate does as well as the try that it equals."""
    verdicts = {report.step: report.verdict for report in contest.tries}
    for report in contest.tries:
        if report.verdict == "skipped" or not (calls := _defining_calls(report)):
            continue
        verdict = verdicts.get(report.same_as or "", report.verdict)
        yield _Entrant(
            id=frozenset(_id_of(record, call) for call in calls),
            agents=tuple(sorted(report.agents)),
            has_won=verdict == "won",
            has_passed=verdict in ("won", "passed"),
            costs={_id_of(record, call): spend_on([call]).cost for call in report.calls},
            seconds=report.spend.seconds,
        )


def _defining_calls(report: TryReport) -> list[Call]:
    """Return the calls that make a try the same in a later run, which may run commands again."""
    own = [call for call in report.calls if call is not report.check]
    return [call for call in own if call.kind == "call"] or own


def _without_repeats(choices: list[_Choice]) -> list[_Choice]:
    """Drop each selection whose tries are all in a larger one, or in a newer one of its size."""
    kept: list[_Choice] = []
    holding: defaultdict[_TryId, list[_Choice]] = defaultdict(list)
    for choice in sorted(choices, key=lambda choice: -len(choice.ids)):
        if not any(choice.ids <= other.ids for other in holding[choice.entrants[0].id]):
            kept.append(choice)
            for try_id in choice.ids:
                holding[try_id].append(choice)
    return kept


def _total(costs: Iterable[Cost]) -> Cost:
    return reduce(Cost.plus, costs, Cost())


def _row(agents: tuple[str, ...], entered: list[_Choice]) -> AgentWins:
    winners = [{e.agents for e in choice.entrants if e.has_won} for choice in entered]
    wins = sum(agents in each for each in winners)
    own = (e for choice in reversed(entered) for e in choice.entrants if e.agents == agents)
    tries = list({entrant.id: entrant for entrant in own}.values())
    # Two tries hold one call if the second went on from the first, or is inside it.
    cost = _total({call: cost for each in tries for call, cost in each.costs.items()}.values())
    known = [usd for each in tries if (usd := _total(each.costs.values()).usd) is not None]
    is_mean_known = len(known) == len(tries) or any(known)
    return AgentWins(
        agents=list(agents),
        selections=len(entered),
        wins=wins,
        shared_wins=sum(agents in each and len(each) > 1 for each in winners),
        win_rate=round(wins / len(entered), 8),
        tries=len(tries),
        passed=sum(entrant.has_passed for entrant in tries),
        cost=cost,
        unknown_cost=len(tries) - len(known),
        mean_usd=round(sum(known) / len(known), 8) if is_mean_known else None,
        usd_per_win=round(cost.usd / wins, 8) if wins and cost.usd is not None else None,
        mean_seconds=round(sum(entrant.seconds for entrant in tries) / len(tries), 3),
    )
