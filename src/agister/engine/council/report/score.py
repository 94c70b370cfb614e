"""Check a report and score it. No model does any of this."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agister.common.text import shorten
from agister.deliverables import tree
from agister.deliverables.datasets import MARK, figures_in
from agister.deliverables.numbers import HeldNumbers
from agister.deliverables.parse_markdown import blocks_of
from agister.engine.council.citations.numbers import unsourced_numbers
from agister.engine.council.report.answers import Review
from agister.engine.council.report.sections import DEPTHS, Section
from agister.record.citations import all_citations
from agister.record.council import Council, ReportRound

_PER_ERROR, _PER_WARNING = 10, 2.5
_VALIDATOR_SHARE = 0.6
_LONG_ENOUGH = 0.8  # of the depth's words
_SHORTEST_REPEAT = 12  # words
_SHORTEST_QUOTATION = 12  # characters. Fewer could stand anywhere by chance.
_CITED = re.compile(r"(?<![\w\]])(?:\[\d{1,3}(?: *, *\d{1,3})*\])+", re.ASCII)
# Scripts without spaces count a word for each character.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\s\u3040-\u30ff\u4e00-\u9fff]+")


class Findings(NamedTuple):
    words: int
    errors: list[str]
    warnings: list[str]


def check_report(council: Council, sections: Sequence[Section], held: HeldNumbers) -> Findings:
    known = {source.number for source in council.sources}
    errors, warnings, paragraphs = [], [], []
    used: set[int] = set()
    shown: set[str] = set()
    for section in sections:
        name = _name(section)
        if not section.text:
            errors.append(f"{name} is not written")
            continue
        blocks = blocks_of(section.text)
        figures = figures_in(blocks, council.datasets)
        prose = list(_prose(blocks))
        cited = {
            int(n) for text in prose for n in re.findall(r"\d+", " ".join(_CITED.findall(text)))
        }
        errors += [f"{name} cites [{n}], which is no source" for n in sorted(cited - known)]
        errors += [f"{name} has {each.mark}, but {each.fault}" for each in figures if each.fault]
        datasets = [each.dataset for each in figures if each.dataset]
        cited |= {number for dataset in datasets for number in dataset.sources}
        if known and not cited and section.number:
            warnings.append(f"{name} cites no source")
        warnings += [
            f"{name} has {n}, which no source holds" for n in unsourced_numbers(section.text, held)
        ]
        used |= cited
        shown |= {dataset.id for dataset in datasets}
        paragraphs += prose
    errors += _false_quotations(council, sections)
    if len(used & known) < len(known) / 2:
        warnings.append(f"only {len(used & known)} of the {len(known)} sources are cited")
    warnings += [*_dataset_warnings(council, shown), *_repeats(paragraphs)]
    words = sum(any(map(str.isalnum, word)) for text in paragraphs for word in _words(text))
    return Findings(words, errors, warnings)


def _name(section: Section) -> str:
    return f"section {section.number}" if section.number else "the summary"


def _false_quotations(council: Council, sections: Sequence[Section]) -> Iterator[str]:
    """Name each that a section's writer gave, or that stands in it, whoever gave it first."""
    citations = all_citations(council)
    found = {each.quotation for each in citations if each.found}
    calls = {(each.step, each.quotation) for each in council.citations if not each.found}
    for quotation in dict.fromkeys(each.quotation for each in citations if not each.found):
        is_false = quotation not in found and len(quotation) >= _SHORTEST_QUOTATION
        if names := [
            _name(section)
            for section in sections
            if (section.call, quotation) in calls or (is_false and quotation in section.text)
        ]:
            where = " or ".join(names)
            yield f"the quotation {shorten(quotation, 60)!r} of {where} is not in its source"


def _words(text: str) -> list[str]:
    return _WORD.findall(_CITED.sub("", MARK.sub("", text)))


def _prose(blocks: list[tree.Block]) -> Iterator[str]:
    """Yield the words of each paragraph and cell. Headings and code are no prose."""
    for block in blocks:
        match block:
            case tree.Paragraph(spans):
                yield "".join(" " if span.code else span.text for span in spans)
            case tree.Quote(inner):
                yield from _prose(inner)
            case tree.Items(items):
                yield from _prose([inner for item in items for inner in item])
            case tree.Table(rows):
                yield from _prose([tree.Paragraph(cell) for row in rows for cell in row])


def _dataset_warnings(council: Council, shown: set[str]) -> Iterator[str]:
    if council.datasets and not shown:
        yield "no dataset is shown as a table or a chart"
    for dataset in council.datasets:
        if dataset.id in shown and dataset.unsourced:
            yield f"dataset {dataset.id} has numbers that its sources do not hold"


def _repeats(paragraphs: list[str]) -> Iterator[str]:
    for text, count in Counter(paragraphs).items():
        if count > 1 and len(_words(text)) >= _SHORTEST_REPEAT:
            yield f"a paragraph stands {count} times: {shorten(text, 60)!r}"


def scored(
    council: Council, number: int, findings: Findings, reviewer: str | None, review: Review | None
) -> ReportRound:
    """Score a version. Without a review it has the validator's score, and cannot pass."""
    words, errors, warnings = findings
    length = min(words / (DEPTHS[council.guardrails.depth].words * _LONG_ENOUGH), 1)
    validator = max(100 - _PER_ERROR * len(errors) - _PER_WARNING * len(warnings), 0) * length
    judged = review.score if review else validator
    score = round(_VALIDATOR_SHARE * validator + (1 - _VALIDATOR_SHARE) * judged, 1)
    return ReportRound(
        number=number,
        score=score,
        validator=round(validator, 1),
        reviewer=reviewer,
        reviewer_score=review.score if review else None,
        words=words,
        errors=errors,
        warnings=warnings,
        comments=review.comments if review else [],
        passed=review is not None and not errors and score >= council.guardrails.pass_score,
    )


def is_worse(new: ReportRound, old: ReportRound) -> bool:
    """Compare like with like: by the validator alone, unless both versions were reviewed."""
    if new.passed:
        return False
    if new.reviewer and old.reviewer:
        return new.score < old.score
    return new.validator < old.validator
