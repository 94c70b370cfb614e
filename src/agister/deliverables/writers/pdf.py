"""PDF, by Typst. The tree goes to a fixed template as JSON, so no text is ever Typst source."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import typst
from msgspec.structs import replace

from agister.common.errors import AgisterError
from agister.deliverables.paging import Pager
from agister.deliverables.tree import Block, Chart, DocumentTree, Items, Quote
from agister.deliverables.writers.svg import svg_of

_PICTURE = b"""\
#set page(width: 440pt, height: auto, margin: 0pt)
#image("chart-" + sys.inputs.number + ".svg", width: 100%)
"""


def write(document: DocumentTree) -> bytes:
    template = files("agister.deliverables.writers").joinpath("page.typ").read_bytes()
    fitted = replace(document, blocks=Pager().fitted(document.blocks))
    inputs = {"document": msgspec.json.encode(fitted).decode()}
    return _compile(template, document.blocks, "the pdf", sys_inputs=inputs)


def png_of(chart: Chart) -> bytes:
    inputs = {"number": str(chart.number)}
    return _compile(_PICTURE, [chart], "a chart", sys_inputs=inputs, format="png", ppi=200)


def _compile(template: bytes, blocks: list[Block], what: str, **options: Any) -> bytes:
    with TemporaryDirectory() as root:  # all that Typst could read
        (main := Path(root, "page.typ")).write_bytes(template)
        for chart in _charts(blocks):
            svg = svg_of(chart, "Libertinus Serif")  # Typst holds this font
            Path(root, f"chart-{chart.number}.svg").write_text(svg, "utf-8")
        try:
            made: bytes = typst.compile(str(main), root=root, **options)
        except RuntimeError as error:
            raise AgisterError(f"Typst could not make {what} ({error})", "try html") from error
        return made


def _charts(blocks: list[Block]) -> Iterator[Chart]:
    for block in blocks:
        match block:
            case Chart():
                yield block
            case Quote(inner):
                yield from _charts(inner)
            case Items(items):
                yield from _charts([inner for item in items for inner in item])
