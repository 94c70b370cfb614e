"""What a deliverable says of its citations: their count, each quotation, and the sources."""

from collections.abc import Iterator

from agister.common.text import count, listing
from agister.deliverables.marks import NO_SOURCE, NOT_FOUND, mark, not_found
from agister.deliverables.parse_markdown import SOURCES, reference_of
from agister.deliverables.tree import Block, Heading, Items, Paragraph, TextRun, plain, quoted
from agister.record.citations import all_citations
from agister.record.council import Citation, Council, Source

_LIMITS = (
    "Code looked for each quotation in the text that Agister read. That one was found does not "
    "prove the claim, or that the source is right."
)


def summary(council: Council) -> str:
    """Count what is marked, for the verdict, where no model can write."""
    citations, parts = all_citations(council), []
    if missing := not_found(citations):
        claims = [claim.id for claim in council.claims if not_found(claim.citations)]
        where = f" (see {listing(claims)})" if claims else ""
        parts.append(f" Quotations not found: {len(missing)} of {len(citations)}{where}.")
    if council.drafts and (numbers := council.drafts[-1].unsourced):
        parts.append(f" The text has {count(len(numbers), 'number')} that no source holds.")
    return "".join(parts)


def claim_mark(citations: list[Citation]) -> list[TextRun]:
    return mark(NOT_FOUND) if not_found(citations) else []


def citation_line(citation: Citation, *, names_source: bool = True) -> Paragraph:
    place = f" [{citation.source}]" if citation.source and names_source else ""
    if citation.found:
        line = f", line {citation.line}" if citation.line else ""
        lead = f"Found in{place}{line}: " if place else f"Found{line}: "
        return Paragraph([plain(lead), *quoted(citation.quotation)])
    spans = [plain(NOT_FOUND, bold=True), plain(f"{place} "), *quoted(citation.quotation)]
    if citation.file and not citation.source:
        spans += [plain(" in "), *quoted(citation.file)]
    return Paragraph([*spans, plain(f": {citation.problem}.")])


def sources(council: Council) -> Iterator[Block]:
    citations = all_citations(council)
    unsourced = council.drafts[-1].unsourced if council.drafts else []
    if not (council.sources or citations or unsourced):
        return
    yield Heading(2, [plain(SOURCES)])
    if council.procedure == 1:
        yield Paragraph([plain("As the members cited them. Agister has not checked them.")])
    elif citations:
        yield Paragraph([plain(_LIMITS)])
    for source in council.sources:
        reference = [plain(f"[{source.number}] "), reference_of(source.reference)]
        yield Paragraph(reference if council.procedure == 1 else [*reference, *_facts(source)])
        yield from _quotations([each for each in citations if each.source == source.number])
    if strays := [each for each in citations if each.source is None]:
        yield Paragraph([plain("Quoted from nothing that Agister read:")])
        yield from _quotations(strays)
    if unsourced:
        numbers = f" follows these numbers in the text: {'; '.join(unsourced)}."
        yield Paragraph([plain(NO_SOURCE, bold=True), plain(numbers)])


def _quotations(citations: list[Citation]) -> Iterator[Block]:
    if citations:
        yield Items([[citation_line(each, names_source=False)] for each in citations])


def _facts(source: Source) -> list[TextRun]:
    """End a source's line with code's own words, so that its reference cannot stand for them."""
    if not source.digest:
        return [plain(" (unchecked: a member named it, and Agister did not read it)")]
    has_title = source.title and source.title != source.reference
    title = [plain(" "), *quoted(source.title or "")] if has_title else []
    when = f" {source.time[:10]}" if source.time else ""
    return [*title, plain(f" ({source.kind}, read{when}, {source.digest[:19]})")]
