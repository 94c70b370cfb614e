"""A model's Markdown as a tree. Each text is parsed alone, so what it leaves open ends with it."""

import re
import unicodedata
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from msgspec.structs import replace

from agister.deliverables import tree
from agister.deliverables.literal_marks import is_emphasis, is_escape
from agister.deliverables.parse_tables import whole_table
from agister.deliverables.tree import Block, TextRun, plain, printable_text

ACCOUNT, SOURCES = "How the council reached this", "Sources"
_DEEPEST = 24  # the parser drops what lies far deeper, and writers recurse
_LONGEST_LINK = 2000


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return len(url) <= _LONGEST_LINK and bool(re.match(r"(?i)https?://[^/]|mailto:.", url))

    def normalizeLinkText(self, link: str) -> str:
        return link  # as typed, with each %20


# With references on, a line `[1]: https://...` would vanish, and redirect each citation [1].
_PARSER = _Parser("js-default").disable(["reference", "strikethrough", "text_join"])
_PARSER.block.ruler.at("table", whole_table, {"alt": ["paragraph"]})


def blocks_of(text: str) -> list[Block]:
    """Parse a text. Its headings start at level 3, under those that Agister writes."""
    tokens = _PARSER.parse(text)
    every = (each for token in tokens for each in (token, *(token.children or ())))
    if any(token.level > _DEEPEST for token in every):
        return [tree.Code(printable_text(text))]
    top = min((int(token.tag[1]) for token in tokens if token.type == "heading_open"), default=1)
    return _blocks(Node(tokens), 3 - top)


def reference_of(text: str) -> TextRun:
    """Show a source letter for letter, as a link if it is nothing but a safe address."""
    is_address = _PARSER.validateLink(text) and not re.search(r"\s", text)
    return replace(plain(text), link=_PARSER.normalizeLink(text) if is_address else None)


def _blocks(parent: Node, shift: int) -> list[Block]:
    return [_block(node, shift) for node in parent.children]


def _block(node: Node, shift: int) -> Block:
    match node.type:
        case "heading":
            return _heading(min(int(node.tag[1]) + shift, 6), _spans(node))
        case "fence" | "code_block":
            language = re.split(r"[^A-Za-z0-9+#-]", node.info.strip())[0]
            caption = "" if node.info.strip() == language else f"{node.info.strip()}\n"
            return tree.Code(printable_text(caption + node.content.removesuffix("\n")), language)
        case "blockquote":
            return tree.Quote(_blocks(node, shift))
        case "bullet_list" | "ordered_list":
            start = int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None
            return tree.Items([_blocks(item, shift) for item in node.children], start)
        case "table":
            rows = (row for part in node.children for row in part.children)
            return tree.Table([[_spans(cell) for cell in row.children] for row in rows])
        case "hr":
            return tree.Divider()
    return tree.Paragraph(_spans(node))


def _heading(level: int, spans: list[TextRun]) -> tree.Heading:
    spans = [replace(span, text=span.text.replace("\n", " ")) for span in spans]
    if _letters(tree.words_of(spans)) in (_letters(ACCOUNT), _letters(SOURCES)):
        spans.append(plain(" (in the writer's words)"))
    return tree.Heading(level, spans)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", text).casefold()))


def _spans(parent: Node) -> list[TextRun]:
    spans: list[TextRun] = []
    for span in _styled(parent, TextRun("")):
        last = spans[-1] if spans else None
        if last and "\n" not in (last.text, span.text) and replace(last, text=span.text) == span:
            spans[-1] = replace(last, text=last.text + span.text)
        elif span.text:
            spans.append(span)
    return spans


def _styled(parent: Node, style: TextRun) -> Iterator[TextRun]:
    for node in parent.children:
        match node.type:
            case "inline":
                yield from _styled(node, style)
            case "strong" | "em" if not is_emphasis(node):
                mark = replace(style, text=node.markup)
                yield from (mark, *_styled(node, style), mark)
            case "text_special" if node.info == "escape" and not is_escape(node):
                yield replace(style, text=plain(node.markup).text)
            case "strong":
                yield from _styled(node, replace(style, bold=True))
            case "em":
                yield from _styled(node, replace(style, italic=True))
            case "link":
                link = str(node.attrs["href"])
                words = list(_styled(node, replace(style, link=link)))
                yield from words if tree.words_of(words) else [reference_of(link)]
                if title := node.attrs.get("title"):
                    yield replace(style, text=plain(f" ({title})").text)
            case "hardbreak":
                yield TextRun("\n")
            case "softbreak":
                yield replace(style, text=" ")
            case "image":  # showing it would make a request for whoever opens the file
                yield replace(style, text=plain(f"![{node.content}]({node.attrs['src']})").text)
            case _:
                yield replace(style, text=plain(node.content).text, code=node.type == "code_inline")
