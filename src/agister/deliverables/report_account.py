"""What the deliverable says of a report's score, and of the stages that fell back."""

from collections.abc import Iterator

from agister.deliverables.tree import Block, Heading, Items, Paragraph, Table, plain
from agister.record.council import Council, Report, ReportRound


def score_line(council: Council) -> str:
    """Sum up the report in a few sentences for the verdict. Empty if none was asked for."""
    if (report := council.report) is None:
        return ""
    line = " Some of the report's stages fell back: see the account." if report.fallbacks else ""
    if report.score is None:
        return line
    mark = council.guardrails.pass_score
    outcome = "passed" if report.passed else "did not pass"
    if report.score >= mark and not report.passed:
        outcome += ", as it has errors" if _kept(report).errors else ", as nobody reviewed it"
    return f" The report scored {report.score:g} of 100, and {outcome} (pass mark {mark}).{line}"


def report_account(report: Report | None) -> Iterator[Block]:
    if report is None:
        return
    yield Heading(3, [plain("The report's review")])
    facts = [f"Fallback: {text}" for text in report.fallbacks]
    if report.rounds:
        header = ("Version", "Words", "Checks", "Reviewer", "Score", "Outcome")
        rows = [header, *map(_row, report.rounds)]
        yield Table([[[plain(cell)] for cell in row] for row in rows])
        kept = _kept(report)
        facts += [f"Error that remains: {text}." for text in kept.errors]
        facts += [f"Warning that remains: {text}." for text in kept.warnings]
    if facts:
        yield Items([[Paragraph([plain(fact)])] for fact in facts])


def _kept(report: Report) -> ReportRound:
    return next(each for each in reversed(report.rounds) if not each.rolled_back)


def _row(version: ReportRound) -> tuple[str, ...]:
    review = f"{version.reviewer_score:g} ({version.reviewer})" if version.reviewer else "none"
    outcome = "rolled back" if version.rolled_back else "passed" if version.passed else "not passed"
    numbers = (version.number, version.words, version.validator)
    return (*(f"{number:g}" for number in numbers), review, f"{version.score:g}", outcome)
