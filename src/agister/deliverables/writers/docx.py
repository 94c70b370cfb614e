"""A Word document, with Word's own heading, quote and table styles."""

from io import BytesIO
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from agister.deliverables import tree
from agister.deliverables.paging import Pager
from agister.deliverables.tree import Block, TextRun

_STEP, _PAGE = 7, 160  # in millimetres: an indent, and the width of the text
_MONOSPACE = "Courier New"
_LINK, _SIGNED, _UNSIGNED = map(RGBColor.from_string, ("1F4E8C", "1A6B3A", "A3400F"))


def write(document: tree.DocumentTree) -> bytes:
    file = _blank(document.title)
    if document.warning:
        warning = file.sections[0].header.paragraphs[0].add_run(document.warning)
        warning.bold, warning.font.color.rgb = True, _UNSIGNED
    for block in Pager().fitted(document.blocks):
        _block(file, block, 0, None)
    file.save(data := BytesIO())
    return data.getvalue()


def _blank(title: str) -> Any:
    file: Any = docx.Document()
    about, page = file.core_properties, file.sections[0]
    about.title, about.author, about.comments = title[:255], "Agister", ""
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm((210 - _PAGE) / 2)
    file.styles["Normal"].paragraph_format.space_after = Pt(6)
    code = file.styles.add_style("Code", WD_STYLE_TYPE.PARAGRAPH)
    code.base_style, code.font.name, code.font.size = file.styles["Normal"], _MONOSPACE, Pt(9)
    code.element.get_or_add_pPr().append(_shade())
    return file


def _shade() -> Any:
    return OxmlElement("w:shd", {qn("w:val"): "clear", qn("w:fill"): "F2F1EC"})


def _block(file: Any, block: Block, depth: int, style: str | None) -> None:
    match block:
        case tree.Heading(level, spans):
            _spans(file.add_heading(level=level - 1), spans)
        case tree.Paragraph(spans):
            _spans(paragraph := _paragraph(file, depth, style), spans)
            paragraph.paragraph_format.keep_with_next = block.is_caption or None
        case tree.SigningStatus(signed, spans):
            _spans(paragraph := file.add_paragraph(), spans)
            paragraph.runs[0].font.color.rgb = _SIGNED if signed else _UNSIGNED
            paragraph.runs[0].font.size = Pt(14)
        case tree.Code(text):
            _paragraph(file, depth + 1, "Code").add_run(text)
        case tree.Quote(blocks):
            for inner in blocks:
                _block(file, inner, depth + 1, "Quote")
        case tree.Items(items):
            for index, item in enumerate(items):
                _item(file, block.marker(index, "•"), item, depth + 1, style)
        case tree.Table():
            _table(file, block)
        case tree.Chart():
            _chart(_paragraph(file, depth, style), block, max(_PAGE - _STEP * depth, _PAGE / 3))
        case tree.Divider():
            _paragraph(file, depth, style).add_run("* * *")


def _paragraph(file: Any, depth: int, style: str | None) -> Any:
    paragraph = file.add_paragraph(style=style)
    paragraph.paragraph_format.left_indent = Mm(_STEP * depth)
    return paragraph


def _item(file: Any, marker: str, blocks: list[Block], depth: int, style: str | None) -> None:
    """Add a list item. Its marker is text, as Word would number on from the list before."""
    paragraph = _paragraph(file, depth, style)
    paragraph.paragraph_format.first_line_indent = Mm(-_STEP)
    paragraph.add_run(f"{marker}\t")
    for index, block in enumerate(blocks):
        if index == 0 and isinstance(block, tree.Paragraph):
            _spans(paragraph, block.spans)
        else:
            _block(file, block, depth, style)


def _chart(paragraph: Any, chart: tree.Chart, width: float) -> None:
    """Add a chart as a picture, with its values as the text for those who cannot see it."""
    from agister.deliverables.writers.pdf import png_of

    paragraph.add_run().add_picture(BytesIO(png_of(chart)), width=Mm(width))
    rows = (", ".join(map(tree.words_of, row)) for row in chart.table.rows)
    (properties,) = paragraph.paragraph_format.element.xpath(".//wp:docPr")
    properties.set("descr", f"{chart.title}: {'; '.join(rows)}")


def _table(file: Any, table: tree.Table) -> None:
    made = file.add_table(0, 0, "Table Grid")
    made.autofit = False
    for share in table.shares:
        made.add_column(Mm(_PAGE * share))
    for row in table.rows:
        for cell, spans in zip(made.add_row().cells, row, strict=True):
            _spans(cell.paragraphs[0], spans, Pt(table.font_size))
    for cell in made.rows[0].cells:
        cell_element = cell.paragraphs[0].paragraph_format.element.getparent()
        cell_element.get_or_add_tcPr().append(_shade())
        for run in cell.paragraphs[0].runs:
            run.bold = True
    file.add_paragraph().paragraph_format.space_after = Pt(0)


def _spans(paragraph: Any, spans: list[TextRun], size: Pt | None = None) -> None:
    for span in spans:
        run = paragraph.add_run(span.text)
        run.bold, run.italic = span.bold or None, span.italic or None
        run.font.size = size
        if span.code:
            run.font.name = _MONOSPACE
        if span.link:
            run.font.color.rgb, run.underline = _LINK, True
            target = paragraph.part.relate_to(span.link, RELATIONSHIP_TYPE.HYPERLINK, True)
            link = OxmlElement("w:hyperlink", {qn("r:id"): target})
            run.font.element.addprevious(link)
            link.append(run.font.element)
