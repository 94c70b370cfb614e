"""Write a parsed page as text. Only what the markup itself calls a menu or a script is dropped.

Extractors that guess at the main text drop headings, and sections with names such as `menus`.
"""

import re
from collections.abc import Iterator
from typing import Any

_UNSEEN = (
    "//title | //script | //style | //template | //svg | //select | //nav | //*[@role='navigation']"
    " | //a[@class='headerlink']"
)
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "br", "button", "caption", "center", "dd"),
    *("details", "div", "dl", "dt", "figcaption", "figure", "footer", "form", "h1", "h2", "h3"),
    *("h4", "h5", "h6", "header", "hr", "legend", "li", "main", "ol", "p", "section", "summary"),
    *("table", "td", "th", "tr", "ul"),
}
_BREAK = "\0"  # the parser lets none through


def text_of(tree: Any) -> str:
    """Return the text of the page's `main`, or of all of it. This changes the tree."""
    for element in tree.xpath(_UNSEEN):
        if element.getparent() is not None:
            element.drop_tree()
    _spell_out(tree)
    mains = [each for each in tree.xpath("//main | //*[@role='main']") if _words(each)]
    text = "".join(_pieces(mains[0] if len(mains) == 1 else tree))
    text = re.sub(r"\0- [ \0]*", "\0- ", text)  # an item may begin with a paragraph
    lines = (line.strip(" ") for line in text.split(_BREAK))
    return "\n".join(line.strip("\n") for line in lines if line.strip(" -\n\u00a0"))


def _words(element: Any) -> str:
    return " ".join(element.text_content().split())


def _spell_out(tree: Any) -> None:
    """Put in words the markup that carries meaning: 10⁶ must not become 106."""
    for element in reversed(tree.xpath("//sup | //del | //s | //strike")):  # inner ones first
        words = _words(element)
        element[:] = []
        if words and element.tag != "sup":
            words = f"[struck out: {words}]"
        elif words and not words.startswith("["):  # a footnote's mark is clear as it is
            words = f"^{words}"
        element.text = words
        element.drop_tag()
    for line_end in tree.xpath("//pre//br"):
        line_end.tail = f"\n{line_end.tail or ''}"


def _pieces(root: Any) -> Iterator[str]:
    waiting = [root]  # and no recursion, as tags that are never closed nest deeply
    while waiting:
        element = waiting.pop()
        if isinstance(element, str):
            yield re.sub(r"[ \t\r\n]+", " ", element)
        elif element.tag == "pre":
            yield f"{_BREAK}\n{element.text_content()}{_BREAK}"
        elif element.tag == "tr" and not element.xpath(".//table | .//pre | .//h1 | .//h2 | .//h3"):
            cells = ("".join(_pieces(cell)).replace(_BREAK, " ") for cell in element.xpath("*"))
            yield _BREAK + " | ".join(" ".join(cell.split()) for cell in cells) + _BREAK
        elif isinstance(element.tag, str):  # a comment's is not
            edge = _BREAK if element.tag in _BLOCKS else ""
            inner = [part for child in element for part in (child, child.tail or "")]
            lead = f"{edge}- " if element.tag == "li" else edge
            waiting += reversed([lead, element.text or "", *inner, edge])
