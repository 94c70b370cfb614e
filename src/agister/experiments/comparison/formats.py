"""A comparison as text or as Markdown."""

from collections.abc import Callable, Iterator

from agister.common.text import code_span, unbroken
from agister.experiments.comparison import wording
from agister.experiments.comparison.model import Comparison
from agister.experiments.statistics.power import show_smallest_difference
from agister.record.costs import show_cost


def as_text(comparison: Comparison) -> str:
    blocks = [
        [f"{unbroken(comparison.name)}: {_about(comparison)}"],
        _aligned(wording.tasks_table(comparison, unbroken)),
        _titled("Failed:", wording.first_few(wording.failures(comparison))),
        _aligned(wording.variants_table(comparison, unbroken)),
        _aligned(wording.pairs_table(comparison, unbroken)),
        [
            line
            for warning in comparison.warnings
            for line in (warning.message, *(f"  {each}" for each in wording.details(warning)))
        ],
        list(_conclusion(comparison, unbroken)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def as_markdown(comparison: Comparison) -> str:
    """All that comes from the user's files or the attempts stands in a code span."""
    warnings = [
        line
        for warning in comparison.warnings
        for line in (
            f"- {warning.message}",
            *(f"  - {code_span(each)}" for each in wording.details(warning)),
        )
    ]
    failures = wording.first_few(wording.failures(comparison))
    sections = {
        "Warnings": warnings,
        "Variants": _piped(wording.variants_table(comparison, _in_cell)),
        "Differences": _piped(wording.pairs_table(comparison, _in_cell)),
        "Tasks": _piped(wording.tasks_table(comparison, _in_cell)),
        "Failed": [f"- {code_span(line)}" for line in failures],
    }
    blocks = [
        f"# Experiment {code_span(comparison.name)}",
        _about(comparison),
        " ".join(_conclusion(comparison, code_span)),
        *("\n".join([f"## {title}", "", *lines]) for title, lines in sections.items() if lines),
    ]
    return "\n\n".join(blocks)


WRITERS: dict[str, Callable[[Comparison], str]] = {"text": as_text, "markdown": as_markdown}


def _about(comparison: Comparison) -> str:
    plan, spent = wording.short_plan(comparison), show_cost(comparison.spent)
    return f"{wording.size(comparison)}; plan {plan}; spent on finished attempts: {spent}"


def _conclusion(comparison: Comparison, quote: wording.Quote) -> Iterator[str]:
    smallest, pairs = comparison.smallest_difference, comparison.pairs
    yield wording.verdict(comparison.winner, pairs, comparison.variants, smallest, quote)
    if pairs and not comparison.winner:
        yield show_smallest_difference(smallest)


def _titled(title: str, lines: list[str]) -> list[str]:
    return [title, *(f"  {unbroken(line)}" for line in lines)] if lines else []


def _aligned(table: wording.Table) -> list[str]:
    if len(table) == 1:
        return []
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def _piped(table: wording.Table) -> list[str]:
    head, *rows = table
    lines = [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)]
    return lines if rows else []


def _in_cell(text: str) -> str:
    return code_span(text).replace("|", "\\|")  # a bar ends a cell even in a code span
