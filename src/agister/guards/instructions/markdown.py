"""Take an instruction file apart: its headings, its sentences, and the names in them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"\A---\n(?=[\w-]+:).*?\n---(?=\n|\Z)", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+(?=[A-Z]|$)")
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[\w./~-])*\w)")
_BARE_PATH = re.compile(r"(?<![^\s(])[\w.-]+(?:/[\w.-]+)+\.[a-z]{1,5}(?=[.,;:)]*(?:\s|$))")
_STRIKE_TAG = re.compile(r"(?i)<(/?)(?:del|s|strike)>")
_SHELLS = frozenset(("", "sh", "bash", "zsh", "shell", "console", "shell-session", "fish"))
NAME = "\ufffc"  # stands for a name in a sentence's words, so that it is not read as prose

Form = Literal["code", "link", "import", "bare", "block"]


class Heading(NamedTuple):
    level: int
    text: str
    line: int


class Sentence(NamedTuple):
    text: str
    line: int
    heading: str  # the nearest one, other than the file's title
    lead: str  # the words that introduce the list that it is in


class Mention(NamedTuple):
    """A text that may name a path or a command."""

    form: Form
    text: str
    line: int
    before: str  # the words of its sentence
    after: str
    setting: str  # its heading, and the words that introduce its list or block


class Outline(NamedTuple):
    headings: list[Heading]
    sentences: list[Sentence]
    mentions: list[Mention]
    fenced: set[int]  # the numbers of the lines in code blocks


class _Piece(NamedTuple):
    form: Form | None  # None for prose
    text: str
    line: int


def outline_of(text: str) -> Outline:
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    outline = Outline([], [], [], set())
    heading = paragraph = ""
    leads: list[str] = []
    for previous, token in pairwise([Token("", "", 0), *_PARSER.parse(text)]):
        first, last = token.map or (0, 0)
        if token.type.endswith(("list_open", "table_open")):
            leads.append("" if paragraph.endswith(".") else paragraph)
        elif token.type.endswith(("list_close", "table_close")):
            paragraph = leads.pop()
        elif token.type in ("fence", "code_block"):
            outline.fenced.update(range(first + 1, last + 1))
            if token.info.strip().partition(" ")[0].lower() in _SHELLS:
                line = first + (2 if token.type == "fence" else 1)
                setting = f"{heading}\n{paragraph}"
                outline.mentions.append(Mention("block", token.content, line, "", "", setting))
        elif token.type == "inline" and previous.type == "heading_open":
            outline.headings.append(Heading(int(previous.tag[1]), token.content, first + 1))
            is_title = previous.tag == "h1" and len(outline.headings) == 1
            heading, paragraph = "" if is_title else token.content, ""
        elif token.type == "inline":
            for pieces in _sentences(token):
                paragraph = _add_sentence(outline, pieces, heading, "\n".join(leads))
    return outline


def _add_sentence(outline: Outline, pieces: list[_Piece], heading: str, lead: str) -> str:
    """Add a sentence and its mentions, and return its words."""
    words = [NAME if piece.form else piece.text for piece in pieces]
    text = "".join(piece.text for piece in pieces if piece.form != "link")
    outline.sentences.append(Sentence(text.strip(), pieces[0].line, heading, lead))
    for index, (form, name, line) in enumerate(pieces):
        if form:
            before = "".join(words[max(0, index - 60) : index])
            after = "".join(words[index + 1 : index + 60])
            outline.mentions.append(Mention(form, name, line, before, after, f"{heading}\n{lead}"))
    return "".join(words)[-400:]


def _sentences(inline: Token) -> Iterator[list[_Piece]]:
    sentence: list[_Piece] = []
    for piece in _pieces(inline):
        first, *later = [piece.text] if piece.form else _SENTENCE_END.split(piece.text)
        sentence.append(piece._replace(text=first))
        for text in later:
            yield sentence
            sentence = [piece._replace(text=text)]
    if any(piece.text for piece in sentence):
        yield sentence


def _pieces(inline: Token) -> Iterator[_Piece]:
    line = (inline.map or (0, 0))[0] + 1
    in_link = is_struck = False
    # The parser turns a line break inside a code span into a space.
    spans = (found[2] for found in re.finditer(r"(?s)(?<![`\\])(`+)(.+?)\1(?!`)", inline.content))
    for token in inline.children or ():
        if token.type in ("softbreak", "hardbreak"):
            yield _Piece(None, " ", line)
            line += 1
        elif token.type in ("s_open", "s_close"):
            is_struck = token.type == "s_open"
        elif token.type == "html_inline" and (tag := _STRIKE_TAG.fullmatch(token.content)):
            is_struck = not tag[1]
        elif token.type == "code_inline":
            if not is_struck:
                yield _Piece(None if in_link else "code", token.content, line)
            line += next(spans, "").count("\n")
        elif is_struck and token.type != "link_close":
            line += token.content.count("\n")
        elif token.type in ("link_open", "image"):
            target = token.attrGet("href") or token.attrGet("src") or ""
            yield _Piece("link", unquote(str(target).partition("#")[0].partition("?")[0]), line)
            in_link = token.type == "link_open"
        elif token.type == "link_close":
            in_link = False
        elif token.type == "text" and in_link:
            yield _Piece(None, token.content, line)
        elif token.type == "text":
            yield from _names_in_prose(token.content, line)
        else:
            line += token.content.count("\n")


def _names_in_prose(text: str, line: int) -> Iterator[_Piece]:
    start = 0
    for found in re.finditer(f"{_IMPORT.pattern}|{_BARE_PATH.pattern}", text):
        yield _Piece(None, text[start : found.start()], line)
        name = (found[1] or found[0]).replace("\\ ", " ")
        yield _Piece("import" if found[1] else "bare", name, line)
        start = found.end()
    yield _Piece(None, text[start:], line)
