"""A page as plain text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from agister.common.text import count, printable, unbroken
from agister.reports.page import wording
from agister.reports.page.build import Page
from agister.reports.page.findings import Finding

WIDTH = 100
_T = TypeVar("_T")


def as_plain_text(page: Page, width: int = WIDTH, whole: str | None = None) -> str:
    """With `whole`, the command that prints all of the page, long parts are cut."""
    return _Writer(page, width, whole).text()


class _Writer:
    def __init__(self, page: Page, width: int, whole: str | None) -> None:
        self._page, self._width, self._whole = page, width, whole
        self._is_cut = False

    def text(self) -> str:
        parts = (self._run, self._verdict, self._findings, self._output, self._files, self._next)
        return printable("\n\n".join(filter(None, ("\n".join(part()) for part in parts))))

    def _first(self, items: Sequence[_T], limit: int) -> Sequence[_T]:
        return items[:limit] if self._whole else items

    def _more(self, items: Sequence[object], limit: int, noun: str, indent: str) -> Iterator[str]:
        if self._whole and len(items) > limit:
            self._is_cut = True
            yield f"{indent}… and {count(len(items) - limit, f'more {noun}')}"

    def _quoted(self, text: str | None, limit: int, indent: str = "  ") -> Iterator[str]:
        lines = wording.wrapped(text, self._width, indent) if text else []
        yield from self._first(lines, limit)
        yield from self._more(lines, limit, "line", indent)

    def _names(self, names: Iterable[str], limit: int, noun: str) -> Iterator[str]:
        names = list(names)
        yield from (f"  {unbroken(name)}" for name in self._first(names, limit))
        yield from self._more(names, limit, noun, "  ")

    def _run(self) -> Iterator[str]:
        page = self._page
        yield unbroken(f"{page.workflow}: run {page.run_id} {page.status} ({wording.spend(page)})")
        yield from self._quoted(wording.failure_of(page), 30)
        for warning in self._first(page.warnings, 5):
            yield from self._quoted(f"warning: {warning}", 4)
        yield from self._more(page.warnings, 5, "warning", "  ")
        for question in page.waiting:
            yield unbroken(f"{question.id or question.step} waits for approval:")
            yield from wording.wrapped(question.question, self._width, "  ")

    def _verdict(self) -> Iterator[str]:
        page = self._page
        if page.verdict or page.summary:
            yield unbroken(f"Verdict: {page.verdict}") if page.verdict else "Summary:"
            yield from self._quoted(page.summary, 8)
        for part in self._first(page.parts, 10):
            yield unbroken(f"Result of {part.name}: {wording.outcome_of(part)}")
            yield from self._quoted(part.summary, 4)
        yield from self._more(page.parts, 10, "result", "")
        yield from page.notes

    def _findings(self) -> Iterator[str]:
        standing, rejected = wording.standing(self._page), wording.rejected(self._page)
        if tally := wording.tally(self._page):
            yield tally
        for finding in self._first(standing, 10):
            yield f"  {unbroken(_headline(finding))}"
            yield from self._quoted(wording.details_of(finding), 6, "      ")
        yield from self._more(standing, 10, "finding", "  ")
        if rejected:
            yield "Rejected, so there is nothing to do:"
            yield from self._names(map(_headline, rejected), 3, "finding")

    def _output(self) -> Iterator[str]:
        if self._page.output is not None:
            yield f"{wording.output_title(self._page)}:"
            yield from self._quoted("\n".join(wording.outline(self._page.output)), 40)

    def _files(self) -> Iterator[str]:
        if self._page.files_changed:
            yield f"{wording.changed_title(self._page)}:"
            yield from self._names(self._page.files_changed, 10, "file")

    def _next(self) -> Iterator[str]:
        yield self._page.advice
        for step in self._page.next:
            yield from (f"  {step.why}:", f"    {step.command}")
        if self._is_cut:
            yield from ("  Read the whole page:", f"    {self._whole}")


def _headline(finding: Finding) -> str:
    marks = wording.marks_of(finding) if finding.stands else ""
    place = wording.place_of(finding)
    return " ".join(filter(None, (place and f"{place}:", marks and f"[{marks}]", finding.title)))
