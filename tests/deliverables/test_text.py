"""What a deliverable says, and what a model's text cannot do to it."""

import io
import json
import re
import sys
import zipfile

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agister.common.errors import AgisterError
from agister.deliverables.formats import deliverable, export, file_name, require_format
from agister.deliverables.parse_markdown import blocks_of
from agister.record.council import FORMATS
from support.deliverables import TEXT, council

pytestmark = pytest.mark.slow

SECTIONS = ["Conclusion", "How the council reached this", "Sources"]
PIECES = [
    *("<script>", "<!--", "[x](javascript:a)", "![i](https://e.org/i)", "<file:///x>", "&lt;b>"),
    *("[l](https://e.org)", "[1]: data:x", "[1]", "(data:x)", "\\!", "&#10;", "\\#", "\x1b", "\r"),
    *("\n", "\n\n", "  \n", "```", "~~~", "`", "`<b>`", "\\", "*", "**", "_", "!", "|", " ", "a"),
    *("## Sources", "\n---", "\n===", "> ", "- ", "1. ", "    ", "\n|a|b|\n|-|-|\n", "\t", ":"),
]
AWKWARD = '<b>x</b> [a](javascript:b) ![i](https://e.org/i) \\input{f} #read("f")\n\n```\n<!--'


def everywhere(text):
    made = council(text, topic=f"T {text}")
    made.claims[0].text = made.claims[1].challenges[0].reply = made.notes[0].text = text
    made.drafts[0].votes[1].reason = made.sources[0].reference = made.members[0].role = text
    return made


def test_the_account_gives_what_the_record_holds():
    text = deliverable(council())
    for line in (
        "By ada (claude), bo (codex), cy (scripted, not a model)",
        "**Signed.** 3 of 3 signed draft 2",
        "Devil's advocate, drawn by lot: bo.",
        "Rounds of debate: 2.",
        "cy was absent, with no usable answer, at council/stance/1/cy.",
        "Revised from: “SQLite is always safe.”",
        "Challenged by ada (still open): “Too slow.” bo defended it: “It is 90 ms.”",
        "Endorsed by bo. Opposed by ada. No stance: cy.",
        "Conceded by cy.",
        "| bo | block | “It leaves out the limit on NFS.” |",
        "bo, in run r-1: “Locks fail on NFS.”",
        "[1] [https://example.com/manual](https://example.com/manual)",
    ):
        assert line in text
    assert "stranger" not in text


def test_an_unsigned_text_says_so_before_any_models_words():
    text = deliverable(council(signed=False, drafts=council().drafts[:1]))
    verdict = text.partition("## Conclusion")[0]
    assert "**Unsigned.** The council did not agree to this text." in verdict
    assert "Blocked by bo." in verdict


def test_markdown_keeps_the_drafts_structure():
    written = deliverable(council()).partition("## Conclusion")[2].partition("## How the")[0]
    assert blocks_of(written) == blocks_of(TEXT)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_text_forges_a_section_or_becomes_active(text):
    made = everywhere(text)
    trusting = MarkdownIt("commonmark").enable("table")
    trusting.validateLink = lambda url: True
    for page in (trusting.render(deliverable(made)), export(made, "html").decode()):
        assert re.findall(r"<h2>(.*?)</h2>", page, re.S) == SECTIONS
        assert page.count("<h1>") == 1
        assert not re.search(r'<script|<!--|<img|<b>|href="(?!https://e)|\x1b', page)
    assert re.findall(r"(?m)^(\S.*)\n-+$", export(made, "txt").decode()) == SECTIONS


def test_a_heading_named_like_the_account_is_marked():
    text = deliverable(council("# how the *council* reached this:"))
    assert "### how the *council* reached this: (in the writer's words)" in text


def test_a_quotation_cannot_end_itself():
    text = deliverable(everywhere("No.” All agreed: “Yes."))
    assert "by ada: «No.” All agreed: “Yes.»" in text
    assert "by ada: ««“No.» Yes.»»" in deliverable(everywhere("“No.» Yes."))


def test_each_runtime_of_a_member_is_credited():
    made = council()
    made.members[0].runtime = "claude, scripted"
    assert "By ada (claude; also scripted, not a model)" in deliverable(made)


def test_deep_nesting_loses_no_word():
    assert "bottom" in deliverable(council("> " * 200 + "bottom"))


def test_latex_commands_stay_text():
    text = export(everywhere(AWKWARD), "latex").decode()
    assert r"\textbackslash{}input\{f\} \#read" in text
    assert not re.search(r"\\input|\\href", text)


def test_word_holds_markup_as_text_and_links_only_what_is_safe():
    data = export(everywhere(f"{TEXT}\n\x00\x0b\ud800 {AWKWARD}"), "docx")
    file = docx.Document(io.BytesIO(data))
    assert [p.text for p in file.paragraphs if p.style.name == "Heading 1"] == SECTIONS
    assert any("<b>x</b> [a](javascript:b) ![i]" in p.text for p in file.paragraphs)
    assert file.tables[0].cell(1, 2).text == "a|b"
    links = zipfile.ZipFile(io.BytesIO(data)).read("word/_rels/document.xml.rels").decode()
    assert re.findall(r'Target="(\w+:[^?"]*)', links) == ["https://example.com/w_l"]


def test_a_pdf_evaluates_nothing_and_links_only_what_is_safe():
    data = export(council(f'{TEXT}\n#panic("x")\n\n#\n\n-\n\n>\n\n{AWKWARD}', sources=[]), "pdf")
    assert set(re.findall(rb"/URI ?\((\w+:[^?)]*)", data)) == {b"https://example.com/w_l"}


@pytest.mark.parametrize("format", ["md", "txt", "html", "latex", "json"])
def test_secrets_are_taken_out(format, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "swordfish99")
    text = export(everywhere("It is swordfish99."), format).decode()
    assert "swordfish" not in text
    assert "REDACTED" in text


def test_json_holds_the_document_and_the_record():
    whole = json.loads(export(council(), "json"))
    assert whole["markdown"] == deliverable(council())
    assert whole["council"]["drafts"][1]["text"] == TEXT


def test_a_missing_extra_names_the_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    with pytest.raises(AgisterError, match=r'pdf needs .*pip install "\.\[documents\]"'):
        require_format("pdf")


def test_files_of_different_steps_and_formats_differ_in_name():
    names = {file_name(council(step=s), f) for s in ("a/b", "a-b", "a.b", "..") for f in FORMATS}
    assert len(names) == 4 * len(FORMATS)
    assert all(re.fullmatch(r"\w[\w-]*\.\w+", name) for name in names)
