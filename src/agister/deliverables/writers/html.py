"""One HTML file, which runs no script and makes no request."""

from html import escape
from importlib.resources import files

from agister.deliverables import tree
from agister.deliverables.tree import Block, TextRun
from agister.deliverables.writers.svg import svg_of

_PAGE = """\
<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<main>
{body}
</main>
</body>
</html>
"""


def write(document: tree.DocumentTree) -> bytes:
    style = files("agister.deliverables.writers").joinpath("page.css").read_text("utf-8")
    body = _blocks(document.blocks)
    return _PAGE.format(title=escape(document.title), style=style, body=body).encode()


def _blocks(blocks: list[Block]) -> str:
    return "\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case tree.Heading(level, spans):
            return f"<h{level}>{_spans(spans)}</h{level}>"
        case tree.Paragraph(spans):
            return f"<p>{_spans(spans)}</p>"
        case tree.SigningStatus(signed, spans):
            return f'<p class="verdict {"signed" if signed else "unsigned"}">{_spans(spans)}</p>'
        case tree.Code(text):
            return f"<pre><code>{escape(text)}</code></pre>"
        case tree.Quote(blocks):
            return f"<blockquote>{_blocks(blocks)}</blockquote>"
        case tree.Items(items, start):
            body = "".join(f"<li>{_blocks(item)}</li>\n" for item in items)
            return f"<ul>{body}</ul>" if start is None else f'<ol start="{start}">{body}</ol>'
        case tree.Table(rows):
            head, body = _row("th", rows[0]), "".join(_row("td", row) for row in rows[1:])
            return f"<figure><table><thead>{head}</thead><tbody>{body}</tbody></table></figure>"
        case tree.Chart():
            values = f"<details><summary>Values</summary>{_block(block.table)}</details>"
            return f"<figure>{svg_of(block)}</figure>{values}"
    return "<hr>"


def _row(tag: str, cells: list[list[TextRun]]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_spans(cell)}</{tag}>" for cell in cells) + "</tr>\n"


def _spans(spans: list[TextRun]) -> str:
    return "".join(map(_span, spans))


def _span(span: TextRun) -> str:
    text = escape(span.text).replace("\n", "<br>")
    for tag, is_on in (("code", span.code), ("em", span.italic), ("strong", span.bold)):
        text = f"<{tag}>{text}</{tag}>" if is_on else text
    return f'<a href="{escape(span.link)}">{text}</a>' if span.link else text
