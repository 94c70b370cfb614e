"""LaTeX. Code is escaped like other text, since a `verbatim` can be ended from inside."""

import re
from math import ceil, dist
from urllib.parse import quote

from agister.deliverables import charts, tree
from agister.deliverables.paging import Pager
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
\renewcommand\arraystretch{1.25}
% A word is never hyphenated. One that is wider than its line breaks between any two letters.
\raggedright
\hyphenpenalty=10000
\makeatletter
\DeclareRobustCommand\breakable[1]{\leavevmode\@tfor\letter:=#1\do{\letter\penalty500\relax}}
\makeatother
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
_WARNING = r"""\makeatletter
\def\@oddhead{\bfseries %s\hfil}
\makeatother
"""
_PAGER = Pager(non_latin=5)  # as wide as [U+65E5]
_CODE_WIDTH = 20  # in ems, in the deepest list
_HEADINGS = {2: "section", 3: "subsection"}
_MAX_DOTS = 8000  # of a chart. Each dot of a sloping line takes some of TeX's fixed memory.
_DEEPEST = 5  # LaTeX refuses lists much deeper


def write(document: tree.DocumentTree) -> bytes:
    body = _blocks(_PAGER.fitted(document.blocks), 0)
    unusual = sorted(character for character in set(body) if not character.isascii())
    fallbacks = "".join(f"\\fallback{{{c}}}{{{ord(c):04X}}}\n" for c in unusual)
    warning = _WARNING % document.warning if document.warning else ""
    colours = "\\usepackage{color}\n" if r"\begin{picture}" in body else ""
    preamble = f"{_START}{fallbacks}{_BEGIN}{colours}{warning}"
    return f"{preamble}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n".encode()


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
            return rf"\fbox{{\parbox{{0.97\linewidth}}{{\raggedright {_spans(spans)}}}}}"
        case tree.Code(text):
            lines = map(_code_line, text.expandtabs(4).split("\n"))
            body = "".join(f"\\mbox{{}}{line}\\par\n" for line in lines)
            return f"{{\\ttfamily\\small\\raggedright\\parskip=0pt\\medskip\n{body}}}"
        case tree.Quote(blocks):
            return _list([("", blocks)], depth)
        case tree.Items(items):
            return _list([(block.marker(n, r"\textbullet"), x) for n, x in enumerate(items)], depth)
        case tree.Table():
            return _table(block)
        case tree.Chart():
            return _chart(block)
    return r"\centerline{\rule{0.3\linewidth}{0.4pt}}"


def _code_line(line: str) -> str:
    spans = _PAGER.marked([TextRun(line, code=True)], _CODE_WIDTH)
    return "".join(map(_escaped, spans)).replace(" ", "\\ ")


def _list(items: list[tuple[str, list[Block]]], depth: int) -> str:
    if depth >= _DEEPEST:
        return "\n\n".join(f"{mark}{{}} {_blocks(item, depth)}" for mark, item in items)
    body = "".join(f"\\item[{mark}]\\leavevmode {_blocks(x, depth + 1)}\n" for mark, x in items)
    return f"\\begin{{list}}{{}}{{}}\n{body}\\end{{list}}"


def _table(table: tree.Table) -> str:
    column = r">{\raggedright\arraybackslash}p{\dimexpr %.4f\linewidth-2\tabcolsep\relax}"
    columns = "".join(column % share for share in table.shares)
    head, *rows = (" & ".join(map(_spans, row)) + " \\\\\n" for row in table.rows)
    body = f"\\hline\n{head}\\hline\n\\endhead\n{''.join(rows)}\\hline\n"
    font = rf"\fontsize{{{table.font_size}}}{{{table.font_size + 2.5}}}\selectfont"
    indent = r"\setlength\LTleft{\dimexpr\textwidth-\linewidth\relax}"
    return f"{{{font}{indent}\n\\begin{{longtable}}{{{columns}}}\n{body}\\end{{longtable}}}}"


def _chart(chart: tree.Chart) -> str:
    """Draw with LaTeX's own `picture`, which needs no package and no second file."""
    height, shapes = charts.drawing_of(chart)
    dots = _MAX_DOTS // sum(isinstance(shape, charts.Line) for shape in shapes)
    body = "".join(f"{_shape(shape, height, dots)}\n" for shape in shapes)
    picture = f"\\begin{{picture}}({charts.WIDTH},{height:.1f})\n{body}\\end{{picture}}"
    outdent = r"\hspace*{\dimexpr\linewidth-\textwidth\relax}"  # in a list, it would not fit
    return f"\\nopagebreak{outdent}{{\\footnotesize\\setlength\\unitlength{{1pt}}{picture}}}"


def _shape(shape: charts.Shape, height: float, most_dots: int) -> str:
    if isinstance(shape, charts.Label):
        side = {"start": "[l]", "middle": "", "end": "[r]"}[shape.anchor]
        text = _escaped(TextRun(shape.text))
        return rf"\put({shape.x:.1f},{height - shape.y:.1f}){{\makebox(0,0){side}{{{text}}}}}"
    parts = ",".join(f"{part / 255:.2f}" for part in bytes.fromhex(shape.colour))
    colour = rf"\color[rgb]{{{parts}}}"
    if isinstance(shape, charts.Box):
        rule = rf"\rule{{{shape.width:.1f}pt}}{{{shape.height:.1f}pt}}"
        return rf"\put({shape.x:.1f},{height - shape.y - shape.height:.1f}){{{colour}{rule}}}"
    (x1, y1), (x2, y2) = shape.start, shape.end
    if x1 == x2 or y1 == y2:
        left, top = min(x1, x2) - shape.width / 2, min(y1, y2) - shape.width / 2
        size = abs(x2 - x1) + shape.width, abs(y2 - y1) + shape.width
        return _shape(charts.Box(left, top, *size, shape.colour), height, most_dots)
    dots = min(ceil(dist(shape.start, shape.end) * 2), most_dots)
    points = ((x1, y1), ((x1 + x2) / 2, (y1 + y2) / 2), (x2, y2))
    curve = "".join(f"({x:.1f},{height - y:.1f})" for x, y in points)
    return rf"\put(0,0){{{colour}\linethickness{{{shape.width}pt}}\qbezier[{dots}]{curve}}}"


def _spans(spans: list[TextRun]) -> str:
    return "".join(map(_span, spans))


def _escaped(span: TextRun) -> str:
    text = re.sub(",(?=,)", ",{}", span.text.translate(_ESCAPES))  # two would make a low quote
    if not span.breakable:
        return text
    # To pdfLaTeX a letter outside ASCII is several, which a group keeps together.
    return r"\breakable{" + re.sub(r"[^\x00-\x7f]", r"{\g<0>}", text) + "}"


def _span(span: TextRun) -> str:
    text = _escaped(span)
    for command, is_on in (("texttt", span.code), ("emph", span.italic), ("textbf", span.bold)):
        text = f"\\{command}{{{text}}}" if is_on else text
    if span.link is None:
        return text
    address = re.sub(r"[%#&]", r"\\\g<0>", quote(span.link, safe="%/:?#@&=+,;"))
    return rf"\href{{{address}}}{{{text}}}"
