"""`agister experiment verify`."""

from collections.abc import Iterator

from agister.cli.output import print_report
from agister.cli.parser import Arguments, Parser
from agister.common.text import count, listing, unbroken
from agister.experiments.prepare.finding import find_bundle
from agister.experiments.receipts.verify import Originals, Verification, verify_bundle


def add_arguments(parser: Parser) -> None:
    about = "the experiment or its bundle (default: the only one here)"
    parser.value("name", "NAME|FOLDER", about, "experiment", nargs="?")
    parser.add_dir_and_json()


def run(args: Arguments) -> int:
    report = verify_bundle(find_bundle(args.name, args.home_dir, args.directory))
    print_report(report, map(unbroken, _lines(report)), as_json=args.json)
    return 0 if report.valid else 1


def _lines(report: Verification) -> Iterator[str]:
    valid = sum(attempt.valid for attempt in report.attempts)
    yield f"{report.name or report.bundle}: {'valid' if report.valid else report.integrity}"
    yield from (f"  {problem}" for problem in report.problems)
    if any(problem.newer for problem in report.problems):
        yield "  A later release wrote some of it: upgrade Agister to verify that."
    yield f"Plan: {report.plan or 'unknown'}"
    yield f"Receipts: {valid:,} valid of {len(report.attempts):,}"
    passed, failed, faults = (report.outcomes[key] for key in ("passed", "failed", "fault"))
    yield f"Grades in those: {passed:,} passed, {failed:,} failed, {count(faults, 'fault')}"
    if report.ungraded:
        yield f"No grade here for {count(report.ungraded, 'attempt')} of that plan"
    if report.unfinished:
        yield f"Unfinished, so not checked: {listing(report.unfinished)}"
    if report.unbound:
        yield f"Covered by no digest: {listing(report.unbound)}"
    yield f"Originals: {_originals(report.originals)}"
    yield "Digests are not signatures: whoever can write the bundle can also write new digests."


def _originals(originals: Originals) -> str:
    if originals.state != "changed":
        return originals.state
    gone = (f"{name} (missing)" for name in originals.missing)
    return f"changed: {listing([*originals.changed, *gone])}"
