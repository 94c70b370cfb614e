"""LaTeX. Code is escaped like other text, since a `verbatim` can be ended from inside."""

import re
from urllib.parse import quote

from agister.deliverables import tree
from agister.deliverables.tree import Block, TextRun

_START = r"""\documentclass[11pt]{article}
\usepackage[a4paper,margin=25mm]{geometry}
\usepackage{iftex,array,longtable}
\ifPDFTeX
\usepackage[T1]{fontenc}
\usepackage{lmodern}
% pdfLaTeX stops at a character that it does not know, so such a one shows as its number.
\newcommand\fallback[2]{\ifcsname u8:\detokenize{#1}\endcsname\else
  \DeclareUnicodeCharacter{#2}{{[U+#2]}}\fi}
"""
_BEGIN = r"""\else
\usepackage{fontspec}
\fi
\usepackage[hidelinks,bookmarks=false]{hyperref}
\setlength\parindent{0pt}
\setlength\parskip{0.6em}
\sloppy
\begin{document}
"""
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or `\item` and `\\` would take it
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "`": r"\textasciigrave{}",
        '"': r"\textquotedbl{}",
        "'": r"\textquotesingle{}",
        "-": "-{}",
        "\n": "\\leavevmode\\newline\n",
    }
)
_HEADINGS = {2: "section", 3: "subsection"}
_DEEPEST = 5  # LaTeX refuses lists much deeper


def write(document: tree.DocumentTree) -> bytes:
    body = _blocks(document.blocks, 0)
    unusual = sorted(character for character in set(body) if not character.isascii())
    fallbacks = "".join(f"\\fallback{{{c}}}{{{ord(c):04X}}}\n" for c in unusual)
    return f"{_START}{fallbacks}{_BEGIN}\n{body}\n\n\\end{{document}}\n".encode()


def _blocks(blocks: list[Block], depth: int) -> str:
    return "\n\n".join(_block(block, depth) for block in blocks)


def _block(block: Block, depth: int) -> str:
    match block:
        case tree.Heading(1, spans):
            return rf"{{\LARGE\bfseries\raggedright {_spans(spans)}\par}}"
        case tree.Heading(level, spans) if depth == 0:
            return rf"\{_HEADINGS.get(level, 'subsubsection')}*{{{_spans(spans)}}}"
        case tree.Heading(_, spans):
            return rf"\textbf{{{_spans(spans)}}}"
        case tree.Paragraph(spans):
            return _spans(spans)
        case tree.SigningStatus(_, spans):
            return rf"\fbox{{\parbox{{0.97\linewidth}}{{{_spans(spans)}}}}}"
        case tree.Code(text):
            lines = (
                x.translate(_ESCAPES).replace(" ", "\\ ") for x in text.expandtabs(4).split("\n")
            )
            body = "".join(f"\\mbox{{}}{line}\\par\n" for line in lines)
            return f"{{\\ttfamily\\small\\raggedright\\parskip=0pt\\medskip\n{body}}}"
        case tree.Quote(blocks):
            return _list([("", blocks)], depth)
        case tree.Items(items):
            return _list([(block.marker(n, r"\textbullet"), x) for n, x in enumerate(items)], depth)
        case tree.Table():
            return _table(block)
    return r"\centerline{\rule{0.3\linewidth}{0.4pt}}"


def _list(items: list[tuple[str, list[Block]]], depth: int) -> str:
    if depth >= _DEEPEST:
        return "\n\n".join(f"{mark}{{}} {_blocks(item, depth)}" for mark, item in items)
    body = "".join(f"\\item[{mark}]\\leavevmode {_blocks(x, depth + 1)}\n" for mark, x in items)
    return f"\\begin{{list}}{{}}{{}}\n{body}\\end{{list}}"


def _table(table: tree.Table) -> str:
    column = r">{\raggedright\arraybackslash}p{\dimexpr %.3f\linewidth-2\tabcolsep\relax}"
    columns = "".join(column % share for share in table.shares())
    head, *rows = (" & ".join(map(_spans, row)) + " \\\\\n" for row in table.rows)
    body = f"\\hline\n{head}\\hline\n\\endhead\n{''.join(rows)}\\hline\n"
    return f"\\begin{{longtable}}{{{columns}}}\n{body}\\end{{longtable}}"


def _spans(spans: list[TextRun]) -> str:
    return "".join(map(_span, spans))


def _span(span: TextRun) -> str:
    text = span.text.translate(_ESCAPES).replace("/", r"/\allowbreak{}")
    for command, is_on in (("texttt", span.code), ("emph", span.italic), ("textbf", span.bold)):
        text = f"\\{command}{{{text}}}" if is_on else text
    if span.link is None:
        return text
    address = re.sub(r"[%#&]", r"\\\g<0>", quote(span.link, safe="%/:?#@&=+,;"))
    return rf"\href{{{address}}}{{{text}}}"
