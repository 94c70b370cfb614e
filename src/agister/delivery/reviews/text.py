"""Word a run's page as a review: its body, and a comment for each finding on a line of the diff."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from agister.common.files import digest, hex_of
from agister.common.text import code_span, count, listing
from agister.delivery.forge.model import InlineComment
from agister.delivery.forge.outgoing import safe_line, safe_text, safe_title
from agister.delivery.reviews.diff_lines import ShownLine
from agister.reports.page import wording
from agister.reports.page.build import Page
from agister.reports.page.findings import Finding

_MAX_INLINE = 30  # a forge limits how fast comments may be made
_MAX_PART = 4_000  # characters of a summary, or of one finding's details
_MAX_BODY = 60_000  # leaves room for the last lines, and for the marks by which it is found again
_IN_BODY = re.compile(r"(?ms)^<!-- agister:finding (\w+) -->\s+(.*?)\s+^<!-- agister:end -->")


class ReviewText(NamedTuple):
    body: str
    inline: list[InlineComment]


def review_text(
    page: Page,
    head: str,
    shown: Mapping[tuple[str, int], ShownLine],
    unshown: Sequence[str],
    roots: Sequence[str],
    earlier: str,
) -> ReviewText:
    """`roots` are the folders of this machine that the run's words may name.

    The findings in the body `earlier` are carried over, unless this run has them too.
    """
    kept = dict(_IN_BODY.findall(earlier))
    inline: list[InlineComment] = []
    listed, apart, seen = [], dict[str, str](), Counter[str]()
    for finding in wording.standing(page):
        file, line = finding.file or "", finding.line or 0
        title = _title(finding, roots)
        text = "\n\n".join(filter(None, (title, _details(finding, roots))))
        place = wording.place_of(finding) if wording.repository_path(finding) else ""
        place = place and f"{code_span(safe_title(place, 300, roots))}: "
        # Not by its line, which moves with each push.
        name = f"{file}\0{' '.join(finding.title.casefold().split())}"
        seen[name] += 1
        key = hex_of(digest(f"{name}\0{seen[name]}"))[:16]
        kept.pop(key, None)
        # A name that is not UTF-8 cannot be sent, and one refused comment costs all the others.
        if (file, line) not in shown or "\ufffd" in file or len(inline) == _MAX_INLINE:
            apart[key] = place + text
            continue
        old = shown[file, line]._asdict()
        inline.append(InlineComment(key=key, file=file, line=line, body=text, **old))
        listed.append(f"- {place}{title}")
    parts = list(_opening(page, head, roots))
    if unshown:
        names = listing((code_span(safe_title(name, 200, roots)) for name in unshown), 20)
        parts += [f"**Not in the reviewers' diff, as binary, generated or excluded:** {names}"]
    if listed:
        parts += ["### On lines of the diff", "\n".join(listed)]
    for heading, findings in (
        ("### Other findings" if listed else "### Findings", apart),
        ("### From an earlier review, and not ruled out", kept),
    ):
        if findings:
            parts += [heading]
            parts += _that_fit(findings, _MAX_BODY - sum(len(part) + 2 for part in parts))
    parts.append(f"Run {code_span(page.run_id)} ({wording.spend(page)}). It approves nothing.")
    return ReviewText("\n\n".join(parts), inline)


def missing_reviews(page: Page) -> list[str]:
    failed = (part.name for part in page.parts if part.status != "completed")
    return page.unanswered or list(failed)


def _opening(page: Page, head: str, roots: Sequence[str]) -> Iterator[str]:
    def quoted(text: str) -> str:
        return code_span(safe_title(text, 100, roots))

    reviewed = f"{quoted(page.workflow)} of {head[:12]}"
    if missing := missing_reviews(page):
        yield f"## Incomplete: Agister's {reviewed}"
        yield f"**No answer came from {listing(map(quoted, missing))}, so faults may be missed.**"
    else:
        yield f"## Agister's {reviewed}" + (f": {quoted(page.verdict)}" if page.verdict else "")
    if page.error:
        yield f"The run ended as {quoted(page.error.error_class)}."
    if page.summary:
        yield safe_text(page.summary, _MAX_PART, roots)
    if verdicts := [f"{part.name}: {wording.outcome_of(part)}" for part in page.parts]:
        yield listing(map(quoted, verdicts), 20)
    if (tally := wording.tally(page)) and (wording.standing(page) or not missing):
        yield f"{tally}."


def _title(finding: Finding, roots: Sequence[str]) -> str:
    marks = wording.marks_of(finding)
    title = f"**{safe_line(finding.title, 300, roots)}**"
    return f"{title} ({safe_line(marks, 60, roots)})" if marks else title


def _details(finding: Finding, roots: Sequence[str]) -> str:
    paragraphs = (finding.reason, finding.action and f"To do: {finding.action}")
    other = "\n".join(wording.outline(finding.other)) if finding.other else None
    return safe_text("\n\n".join(filter(None, (*paragraphs, other))), _MAX_PART, roots)


def _that_fit(findings: Mapping[str, str], room: int) -> Iterator[str]:
    for number, (key, finding) in enumerate(findings.items()):
        text = f"<!-- agister:finding {key} -->\n\n{finding}\n\n<!-- agister:end -->"
        if (room := room - len(text) - 2) < 0:
            yield f"There is no room here for {count(len(findings) - number, 'more finding')}."
            return
        yield text
