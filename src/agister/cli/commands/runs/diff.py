"""`agister runs diff`."""

import re
from collections.abc import Iterable, Iterator

from agister.cli.options import RUN_HELP, add_exports_flag, run_of
from agister.cli.output import print_report, table
from agister.cli.parser import Arguments, Parser
from agister.common.durations import show_duration
from agister.common.text import one_line, printable
from agister.record.costs import show_cost
from agister.record.model import LIVE
from agister.reports.diff.runs import RunDiff, Side, StepDiff, diff_runs
from agister.reports.diff.text import Difference

_STATES = {"same": "same", "only_a": "only in A", "only_b": "only in B", "pending": "not yet known"}


def add_arguments(parser: Parser) -> None:
    parser.value("a", "A", RUN_HELP, "run")
    parser.value("b", "B", "the run to compare it with", "run")
    add_exports_flag(parser)
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> None:
    diff = diff_runs(run_of(args, args.a), run_of(args, args.b))
    print_report(diff, _lines(diff), as_json=args.json)


def _lines(diff: RunDiff) -> Iterator[str]:
    yield _headline(diff)
    for part in filter(None, _parts(diff)):
        yield from ("", *part)


def _parts(diff: RunDiff) -> Iterator[list[str]]:
    runs = {"A": diff.a, "B": diff.b}
    yield table([n, _cell(r.run_id), _cell(r.workflow), _summary(r)] for n, r in runs.items())
    first = diff.parting and diff.parting.step
    yield from (_step(step) for step in diff.steps if step.step == first)
    files = (
        Difference(f"{file.ref} ({file.path})", file.a, file.b, file.diff, file.note)
        for file in diff.definitions
    )
    yield _section("Definitions", _differences(files))
    yield _section("Request and inputs", _differences(diff.causes))
    yield _section("Steps", _steps(diff.steps))
    yield from (_step(s) for s in diff.steps if s.state == "differs" and s.step != first)
    yield _section("Result", [*_differences(diff.outcomes), *_errors(diff.a, diff.b)])


def _headline(diff: RunDiff) -> str:
    if diff.parting is None:
        so_far = " so far; a run is still live" if {diff.a.status, diff.b.status} & {*LIVE} else ""
        return f"The runs do not part{so_far}."
    if diff.parting.step is None:
        return f"No step differs, but {diff.parting.why}."
    return f"The runs part at step {_cell(diff.parting.step)}: {diff.parting.why}."


def _cell(text: str) -> str:
    return printable(one_line(text, 300))


def _summary(side: Side | None) -> str:
    if side is None:
        return "-"
    if side.reused_from:
        return _cell(f"{side.status}, reused")
    seconds = None if side.seconds is None else show_duration(side.seconds)
    cost = show_cost(side.cost, side.spending) if side.cost else None
    return _cell(", ".join(filter(None, (side.status, cost, seconds))))


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = [f"  {line}" for line in lines]
    return [title, *body] if body else []


def _steps(steps: list[StepDiff]) -> list[str]:
    rows = [[_cell(s.step), _summary(s.a), _summary(s.b), _verdict(s)] for s in steps]
    return table([["STEP", "A", "B", ""], *rows]) if rows else []


def _verdict(step: StepDiff) -> str:
    if step.state != "differs":
        return _STATES[step.state]
    if not step.outcomes:
        return "other causes, same outcome"
    return "other causes, other outcome" if step.causes else "other outcome"


def _step(step: StepDiff) -> list[str]:
    causes = _section("What differed", _differences(step.causes))
    outcomes = _section("What came of it", [*_differences(step.outcomes), *_errors(step.a, step.b)])
    return _section(f"Step {_cell(step.step)}", causes + outcomes)


def _errors(a: Side | None, b: Side | None) -> list[str]:
    sides = {"A": a, "B": b}
    return [f"error in {name}: {side.error}" for name, side in sides.items() if side and side.error]


def _differences(differences: Iterable[Difference]) -> Iterator[str]:
    for each in differences:
        if each.diff:
            yield f"{each.what}:"
            yield from (f"  {line}" for line in each.diff.removesuffix("\n").split("\n"))
        elif each.a is None and each.b is None:
            yield each.what
        else:
            yield f"{each.what}: {_value(each.a)} → {_value(each.b)}"
        if each.note:
            yield f"  ({each.note})"


def _value(text: str | None) -> str:
    if text is None:
        return "(none)"
    digest = re.fullmatch(r"sha256:([0-9a-f]{64})|([0-9a-f]{40})", text)
    return (digest[1] or digest[2])[:12] if digest else text or '""'
