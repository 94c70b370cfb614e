"""`agister impact`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agister.cli.commands.guard.shared import print_guard, subject_of
from agister.cli.output import table
from agister.cli.parser import Arguments, Parser
from agister.common.durations import parse_duration, show_duration
from agister.common.errors import AgisterError, BadValue
from agister.common.text import listing, one_line, unbroken

if TYPE_CHECKING:
    from agister.guards.impact.change import Change
    from agister.guards.impact.model import Impact, Reason
    from agister.guards.subject import Subject

_MAX_SHOWN = 40


def add_arguments(parser: Parser) -> None:
    parser.flag("--staged", help="take the staged change")
    parser.value("--base", "REV", "take all since HEAD left REV (default: the default branch)")
    about = "take these files and folders as changed"
    parser.value("--files", "PATH", about, "file", nargs="+", action="extend")
    parser.flag("--run", help="run the picked tests, and exit 1 if one fails")
    parser.value("--budget", "DURATION", "pick only the most useful tests that fit, such as 45s")
    parser.many("--junit", "FILE", "first learn the tests' times from this JUnit report", "file")
    parser.add_dir("look at the repository that holds DIR")
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> int:
    from agister.guards.running import without_ignored
    from agister.operations.impact.assessing import impact_of, learn_from

    if args.staged + (args.base is not None) + (args.files is not None) > 1:
        raise AgisterError("--staged, --base and --files each choose the change", "give only one")
    budget = None if args.budget is None else _budget(args.budget)
    subject = subject_of(args)
    if args.junit:
        learn_from(subject, [Path(name) for name in args.junit], args.home_dir)
    impact = impact_of(subject, _change(subject, args), args.home_dir, budget)
    impact = without_ignored(impact, subject)  # before the run: no rule may hide a failing test
    if args.run:
        from agister.operations.impact.running import run_tests

        output = 2 if args.json else 1
        impact = run_tests(subject, impact, args.home_dir, output=output, staged=args.staged)
    return print_guard(impact, args, () if args.json else map(unbroken, _lines(impact)))


def _budget(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except BadValue as error:
        raise AgisterError(f"--budget: {error.cause}", error.fix, field="budget") from None
    if not seconds:
        raise AgisterError("--budget must be above zero", "write it like 45s", field="budget")
    return seconds


def _change(subject: "Subject", args: Arguments) -> "Change":
    from agister.guards.impact.change import branch_change, named_change, staged_change

    if args.staged:
        return staged_change(subject.repository, subject.tree)
    if args.files:
        return named_change(subject.repository, subject.tree, args.directory, args.files)
    base = subject.rules.impact.base if args.base is None else args.base
    return branch_change(subject.repository, base)


def _lines(impact: "Impact") -> Iterator[str]:
    if impact.zones:
        yield "zones:"
        yield from table(((z.name, z.risk, listing(z.files, 4)) for z in impact.zones), "  ")
    if impact.gates:
        yield "gates:"
        yield from (f"  {one_line(gate)}" for gate in impact.gates)
    if impact.all:
        yield "all tests are needed, because:"
        yield from (f"  {why}" for why in impact.why_all)
    if impact.tests and (impact.left_out or not impact.all):
        seconds = impact.estimated_seconds
        yield f"tests, about {show_duration(seconds)}:" if seconds else "tests:"
        shown = impact.tests[:_MAX_SHOWN]
        yield from table(((test, _why(impact.reasons.get(test))) for test in shown), "  ")
        if more := len(impact.tests) - len(shown):
            yield f"  and {more:,} more, which --json lists"
    if impact.left_out:
        yield f"left out: {listing(impact.left_out)}"
    if impact.run and impact.run.not_in_check:
        yield f"not run by the check: {listing(impact.run.not_in_check)}"
    if impact.run and impact.run.whole and not impact.all:
        yield "the check cannot be told which tests to run; `impact.command` can name one that can"


def _why(reason: "Reason | None") -> str:
    if reason is None:
        return ""
    through = f", through {reason.through[0]}" if reason.through else ""
    unsure = f"{reason.through[-1]}'s" if reason.through else "its"
    return {
        "change": "changed",
        "graph": f"uses {reason.file}{through}",
        "name": f"is named for {reason.file}",
        "zone": f"tests zone {reason.zone}",
        "doubt": f"may use {reason.file}: {unsure} imports cannot all be read",
    }[reason.by]
