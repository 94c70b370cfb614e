"""A page as Markdown. All that comes from a run stands in a code span or a fence.

Backslashes would not do: a forge makes links of addresses and mentions in escaped text too.
"""

from collections.abc import Iterable, Iterator

from agister.common.text import code_block, code_span
from agister.reports.page import wording
from agister.reports.page.build import Page
from agister.reports.page.findings import Finding
from agister.reports.page.text import WIDTH


def as_markdown(page: Page) -> str:
    return "\n\n".join(filter(None, (*_result(page), *_findings(page), *_rest(page))))


def _result(page: Page) -> Iterator[str]:
    yield f"# {code_span(page.workflow)}: run {code_span(page.status)}"
    yield f"{code_span(page.run_id)} ({wording.spend(page)})"
    yield _quoted(wording.failure_of(page))
    for question in page.waiting:
        yield f"{code_span(question.id or question.step)} waits for approval:"
        yield _quoted(question.question)
    if page.verdict:
        yield f"## Verdict: {code_span(page.verdict)}"
    yield _quoted(page.summary)
    for part in page.parts:
        yield f"Result of {code_span(part.name)}: {code_span(wording.outcome_of(part))}"
        yield _quoted(part.summary)
    yield from page.notes
    if page.warnings:
        yield from ("## Warnings", _bullets(map(code_span, page.warnings)))


def _findings(page: Page) -> Iterator[str]:
    if tally := wording.tally(page):
        yield f"## {tally}"
    for finding in wording.standing(page):
        marks = wording.marks_of(finding)
        yield f"### {_headline(finding)}" + (f" ({code_span(marks)})" if marks else "")
        yield _quoted(wording.details_of(finding))
    if rejected := wording.rejected(page):
        yield from ("### Rejected, so there is nothing to do", _bullets(map(_headline, rejected)))


def _rest(page: Page) -> Iterator[str]:
    if page.output is not None:
        yield f"## {wording.output_title(page)}"
        yield _quoted("\n".join(wording.outline(page.output)))
    if page.files_changed:
        yield f"## {wording.changed_title(page)}"
        yield _bullets(map(code_span, page.files_changed))
    yield from ("## Next", page.advice)
    for step in page.next:
        yield from (f"{step.why}:", code_block(step.command, "sh"))


def _headline(finding: Finding) -> str:
    return ": ".join(map(code_span, filter(None, (wording.place_of(finding), finding.title))))


def _quoted(text: str | None) -> str:
    return code_block(text and "\n".join(wording.wrapped(text, WIDTH)))


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
