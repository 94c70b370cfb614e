"""Members' words arrive unchanged. `test_pages.py` reads them back from the PDF and LaTeX."""

import io
import re
from html import unescape

import docx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agister.deliverables.formats import export
from agister.deliverables.parse_markdown import blocks_of
from agister.deliverables.tree import words_of
from support.deliverables import council

CLAIM = "from __init__.py to __main__.py, ignore *.pyc and *.log; cost 2*3*4"
PIECES = [*"*_`\\|[]()<>#!&~$-+=:.'\"“”«» \na1é日", "**", "__", "&amp;", "[1]", "1. ", "http://a.b"]


def shown(made, format):
    """Return the text that a reader of the file sees."""
    data = export(made, format)
    if format == "docx":
        paragraphs = docx.Document(io.BytesIO(data)).element.xpath("//w:p")
        return " ".join(paragraph.text for paragraph in paragraphs)
    if format == "txt":
        return data.decode()
    page = MarkdownIt("js-default").render(data.decode()) if format == "md" else data.decode()
    return unescape(re.sub(r"<[^>]*>", "", page.partition("<h1>")[2].replace("<br>", " ")))


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join))
@example(CLAIM)
@example("a\\|b\n# c\n---\n1. “d”")
def test_any_words_arrive_unchanged(text):
    said = [f"{letter}{letter} {text}".strip() for letter in "ABCDEFGHIJ"]
    made = council(topic=said[0])
    claim, challenge = made.claims[0], made.claims[1].challenges[0]
    claim.text, claim.evidence, claim.earlier_texts[0], challenge.text, challenge.reply = said[1:6]
    made.notes[0].text, made.drafts[0].votes[1].reason = said[6:8]
    made.members[0].name, made.sources[0].reference = said[8:]
    for format in ("md", "txt", "html", "docx"):
        seen = " ".join(shown(made, format).split())
        for words in said:
            assert " ".join(words.split()) in seen, format


@pytest.mark.parametrize(
    "text",
    [
        CLAIM,
        "set __slots__ and _private_name_, then 2**3**4 and a*b + c*d",
        "skip **/build/** and **/*.js or src/**/*.py",
        "from *.pyc to test_*",
        "accept */* and count(*) or sum(*)",
        r"match ^\d+\.\d+\(x\)$ in C:\Users\.config",
    ],
)
def test_names_patterns_and_sums_in_a_draft_are_no_markup(text):
    for format in ("md", "txt", "html"):
        assert text in shown(council(text), format)


def test_emphasis_in_a_draft_is_still_emphasis():
    draft = r"**Do:** *a*, _b_, __c d__ (***e***), **`f`**/**--g**, 是**重要**的 \*h\*."
    (paragraph,) = blocks_of(draft)
    assert words_of(paragraph.spans) == "Do: a, b, c d (e), f/--g, 是重要的 *h*."
    assert [s.text for s in paragraph.spans if s.bold] == ["Do:", "c d", "e", "f", "--g", "重要"]
    assert [s.text for s in paragraph.spans if s.italic] == ["a", "b", "e"]


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| `int | None` | optional |", ["int | None", "optional"]),
        ("| a | ls | wc || true |", ["a", "ls | wc || true"]),
        (r"`|` | `a\|b` \| c", ["|", "a|b | c"]),
        ("| ` | a tick, ` |", ["`", "a tick, `"]),
        ("| alone |", ["alone", ""]),
    ],
)
def test_a_bar_in_a_table_drops_no_text(row, cells):
    draft = f"> | A | B |\n> |-|-|\n> {row}"
    written = export(council(draft), "md").decode().partition("## Conclusion")[2]
    for text in (draft, written):
        assert list(map(words_of, blocks_of(text)[0].blocks[0].rows[1])) == cells


def test_a_links_title_and_a_fences_caption_are_kept():
    seen = shown(council('[a](https://e.org "the manual")\n\n```py src/a.py\nb\n```'), "html")
    assert "a (the manual)" in seen
    assert "py src/a.py\nb" in seen
