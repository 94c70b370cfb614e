"""Tell Markdown's marks from the same characters in a name, a pattern or a sum.

In doubt a mark stays as text: a stray star is harmless, and a lost one changes the meaning.
"""

import re

from markdown_it.tree import SyntaxTreeNode as Node


def is_emphasis(node: Node) -> bool:
    """Say whether a pair of `*` or `_` marks, which CommonMark takes as emphasis, means it."""
    before, after = _text(node.previous_sibling), _text(node.next_sibling)
    if re.search(r"[A-Za-z0-9]/?$", before[-2:]) or re.match(r"[./]?[A-Za-z0-9]", after):
        return False  # 2*3*4, __init__.py
    inside = "".join("code" if n.type == "code_inline" else _text(n) for n in node.walk())
    if not re.search(r"[^\W_]", inside):
        return False  # */*
    if node.markup == "**":
        return not re.fullmatch(r"/.*[/*].*", inside)  # **/build/**
    if node.markup == "__":
        return " " in inside  # __slots__
    if node.markup == "_" and re.fullmatch(r"\w*_\w*", inside):
        return False  # _private_name_
    return not re.search(r"^[-_./,)\]>]|[-_/(\[<]$", inside)  # *.pyc or test_*, count(*)


def is_escape(node: Node) -> bool:
    r"""Say whether a backslash escapes a mark, and is no part of a pattern such as `\d+\.\d+`."""
    before = node.previous_sibling
    if node.content in ".)" and _text(before).isdigit():
        return True  # 1\. is no list
    return node.content not in ".(){}/?^\"',;%@"


def _text(node: Node | None) -> str:
    return node.content if node and node.type in ("text", "text_special") else ""
