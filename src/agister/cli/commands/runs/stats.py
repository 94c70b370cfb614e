"""`agister runs stats`."""

from collections.abc import Iterator
from datetime import datetime

from agister.cli.commands.runs.attempts import note_attempts
from agister.cli.options import add_filter_flags, filter_of, store_of
from agister.cli.output import print_json, print_lines, table
from agister.cli.parser import Arguments, Parser
from agister.common.durations import show_duration
from agister.common.files import hex_of
from agister.common.text import count, one_line, printable
from agister.record.costs import show_cost
from agister.record.index.query import find_runs
from agister.record.model import Cost
from agister.reports.stats import Figures, Row, Stats, stats_of
from agister.reports.wins import AgentWins, Wins

_MAX_DAMAGED = 20  # damaged runs; JSON has them all


def add_arguments(parser: Parser) -> None:
    about = "group by workflow (the default), step, agent, prompt or day; repeat to combine"
    parser.many("--by", "WHAT", about)
    add_filter_flags(parser)
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> None:
    store, fitting = store_of(args), filter_of(args)
    stats = stats_of(store, fitting, args.by)
    if args.json:
        print_json(stats)
    else:
        lines = _table(stats) if stats.rows else [f"No {stats.unit} fits."]
        notes = list(_notes(stats))
        print_lines([*lines, *(["", *notes] if notes else []), *_win_lines(stats.wins)])
        note_attempts(find_runs(store, fitting).entries, fitting)


def _table(stats: Stats) -> list[str]:
    rows = [_names(row, stats.by) | _cells(row.figures, stats.unit) for row in stats.rows]
    if len(rows) > 1:
        blank = dict.fromkeys(rows[0], "") | {stats.by[0].upper(): "total"}
        rows.append(blank | _cells(stats.total, stats.unit))
    titles = [title for title in rows[0] if title != "REUSED" or stats.total.reused]
    return table([titles, *([printable(row[title]) for title in titles] for row in rows)])


def _names(row: Row, by: list[str]) -> dict[str, str]:
    cells = {}
    for name in by:
        cells[name.upper()] = one_line(getattr(row, name) or "-")
        if name == "prompt":
            cells["DIGEST"] = one_line(hex_of(row.prompt_digest or "-")[:8])
            cells["FIRST USED"] = _when(row.figures.first_used)
            cells["LAST USED"] = _when(row.figures.last_used)
    return cells


def _when(time: str | None) -> str:
    try:
        return f"{datetime.fromisoformat(time or '').astimezone():%Y-%m-%d %H:%M}"
    except (ValueError, OverflowError, OSError):
        return "-"


def _cells(figures: Figures, unit: str) -> dict[str, str]:
    each, ended = f"/{unit.upper()}", figures.passed + figures.failed
    rate, seconds = figures.pass_rate, figures.mean_seconds
    mean_cost = Cost(figures.mean_usd, figures.mean_usd or 0, figures.cost.estimated)
    repairs = figures.mean_output_repairs, figures.mean_verification_repairs
    return {
        f"{unit.upper()}S": f"{figures.count:,}",
        "REUSED": f"{figures.reused:,}",
        "PASSED": "-" if rate is None else f"{rate:.0%} ({figures.passed}/{ended})",
        "COST": _money(figures.cost) if figures.count else "-",
        f"COST{each}": _money(mean_cost) if ended else "-",
        "TIME": show_duration(figures.seconds) if figures.seconds else "-",
        f"TIME{each}": "-" if seconds is None else show_duration(seconds),
        f"REPAIRS{each}": "{:.2f} + {:.2f}".format(*repairs) if ended else "-",
    }


def _money(cost: Cost) -> str:
    return "unknown" if cost.usd is None and not cost.known_usd else show_cost(cost)


def _win_lines(wins: Wins) -> Iterator[str]:
    if not wins.selections:
        return
    rows = [_win_cells(row) for row in wins.rows]
    no_winner = f", {wins.no_winner:,} with no winner" if wins.no_winner else ""
    yield from ("", f"Best of N: {count(wins.selections, 'selection')}{no_winner}.")
    yield from table([list(rows[0]), *(list(row.values()) for row in rows)])
    if wins.judge_cost.usd != 0:
        yield f"Cost of judging, which is in no row: {_money(wins.judge_cost)}."
    if any(row.shared_wins for row in wins.rows):
        yield "Agents that reached the winning content share the win."
    if unknown := sum(row.unknown_cost for row in wins.rows):
        yield f"COST/TRY leaves out the tries of unknown cost: {unknown:,}."
    if wins.repeated:
        yield f"Left out: {count(wins.repeated, 'selection')} whose tries are all in another."


def _win_cells(row: AgentWins) -> dict[str, str]:
    shared = f", {row.shared_wins:,} shared" if row.shared_wins else ""
    return {
        "AGENT": printable(one_line("+".join(row.agents) or "-")),
        "WON": f"{row.win_rate:.0%} ({row.wins}/{row.selections}{shared})",
        "TRIES": f"{row.tries:,}",
        "PASSED": f"{row.passed:,}",
        "COST": _money(row.cost),
        "COST/TRY": _money(row.cost_of(row.mean_usd)),
        "COST/WIN": _money(row.cost_of(row.usd_per_win)) if row.wins else "-",
        "TIME/TRY": show_duration(row.mean_seconds),
    }


def _notes(stats: Stats) -> Iterator[str]:
    total, unit = stats.total, stats.unit
    if stats.rows:
        output, verification = total.output_repairs, total.verification_repairs
        yield f"Repairs read output + verification: {output:,} + {verification:,} in all."
    if total.unknown_cost:
        yield f"The mean cost leaves out {count(total.unknown_cost, unit)} of unknown cost."
    left_out = {"refused": total.refused, "live": total.live}
    if amounts := " and ".join(count(n, f"{what} {unit}") for what, n in left_out.items() if n):
        yield f"Rates and means leave out {amounts}."
    if stats.damaged:
        yield f"{count(len(stats.damaged), 'run')} could not be read, so no figure has them:"
        for run in stats.damaged[:_MAX_DAMAGED]:
            yield f"  {run.run_id}  {run.status}: {one_line(run.problem or '', 300)}"
    if len(stats.damaged) > _MAX_DAMAGED:
        yield f"  and {len(stats.damaged) - _MAX_DAMAGED:,} more, which --json names"
