"""Turn a dataset into a table or a chart, where a draft has a mark such as `{{bar:D1}}`."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import dropwhile
from typing import NamedTuple

from msgspec.structs import replace

from agister.deliverables import tree
from agister.deliverables.marks import NO_SOURCE, mark
from agister.deliverables.tree import Block, TextRun, plain
from agister.record.council import Dataset

MARK = re.compile(r"\{\{ *(table|bar|line) *: *(\w+) *(?:: *(\d{1,3}(?: *, *\d{1,3})*) *)?\}\}")
_MAX_SERIES, _MAX_BARS, _LISTED = 6, 30, 12
_NUMBER = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3}){1,6}|\d{1,20})(?:\.\d{1,20})?%?")

Cell = str | float | None


class Figure(NamedTuple):
    mark: str
    kind: str
    dataset: Dataset | None
    columns: list[int]  # from 0, and the first is that of the labels
    fault: str | None  # why it cannot be drawn


def cell_text(cell: Cell) -> str:
    """Write a number with all its digits and no more, so that the year 2024 is not 2024.0."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    return format(Decimal(repr(cell)), "f").removesuffix(".0")


def cell_number(cell: Cell) -> float | None:
    """Return a cell's number. Members often copy one as text, such as `1,200` or `4.5%`."""
    if not isinstance(cell, str):
        return cell
    return float(re.sub("[,%]", "", cell)) if _NUMBER.fullmatch(cell.strip()) else None


def figure_of(match: re.Match[str], datasets: Sequence[Dataset]) -> Figure:
    kind, name, chosen = match.groups()
    dataset = next((each for each in datasets if each.id == name), None)
    if dataset is None:
        return Figure(match[0], kind, None, [], f"there is no dataset {name}")
    every = range(len(dataset.columns))
    columns = [int(number) - 1 for number in re.findall(r"\d+", chosen or "")]
    if not set(columns) <= set(every):
        return Figure(match[0], kind, dataset, [], f"{name} has columns 1 to {len(every)}")
    columns = columns or [at for at in every if kind == "table" or _is_numeric(dataset, at)]
    columns = list(dict.fromkeys([0, *columns]))
    fault = None if kind == "table" else _chart_fault(kind, dataset, columns[1:])
    return Figure(match[0], kind, dataset, columns, fault)


def _is_numeric(dataset: Dataset, column: int) -> bool:
    cells = [row[column] for row in dataset.rows if cell_text(row[column]).strip()]
    return bool(cells) and all(cell_number(cell) is not None for cell in cells)


def _chart_fault(kind: str, dataset: Dataset, series: list[int]) -> str | None:
    if not series or not all(_is_numeric(dataset, column) for column in series):
        return "a chart needs columns that hold only numbers, after the first"
    if len(series) > _MAX_SERIES:
        return f"a chart draws at most {_MAX_SERIES} columns"
    if kind == "bar" and len(series) * len(dataset.rows) > _MAX_BARS:
        return f"a chart has at most {_MAX_BARS} bars"
    return None


def with_figures(blocks: list[Block], datasets: Sequence[Dataset]) -> list[Block]:
    """Put each figure in place of its mark. A mark in code, a heading or a table stays text."""
    return _Figures(datasets).placed(blocks)


def figures_in(blocks: list[Block], datasets: Sequence[Dataset]) -> list[Figure]:
    figures = _Figures(datasets)
    figures.placed(blocks)
    return figures.seen


class _Figures:
    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self.seen: list[Figure] = []
        self._datasets = datasets
        self._counts = {"Table": 0, "Figure": 0}

    def placed(self, blocks: list[Block]) -> list[Block]:
        return [new for block in blocks for new in self._block(block)]

    def _block(self, block: Block) -> Iterator[Block]:
        match block:
            case tree.Paragraph(spans) if MARK.search(tree.words_of(spans)):
                yield from self._split(spans)
            case tree.Quote(blocks):
                yield tree.Quote(self.placed(blocks))
            case tree.Items(items):
                yield replace(block, items=[self.placed(item) for item in items])
            case _:
                yield block

    def _split(self, spans: list[TextRun]) -> Iterator[Block]:
        words: list[TextRun] = []
        for span in spans:
            start = 0
            for match in () if span.code else MARK.finditer(span.text):
                yield from _paragraph(
                    [*words, replace(span, text=span.text[start : match.start()])]
                )
                yield from self._figure(figure_of(match, self._datasets))
                words, start = [], match.end()
            words.append(replace(span, text=span.text[start:]))
        yield from _paragraph(words)

    def _figure(self, figure: Figure) -> Iterator[Block]:
        """Show a figure. A chart that cannot be drawn gives its table, so no data is lost."""
        self.seen.append(figure)
        if figure.fault:
            note = f"{figure.mark} was not drawn: {figure.fault}."
            yield tree.Paragraph([plain(note, italic=True)])
        if (dataset := figure.dataset) is None:
            return
        columns = list(range(len(dataset.columns))) if figure.fault else figure.columns
        header = [[plain(dataset.columns[at])] for at in columns]
        rows = [[_cell(dataset, row[at]) for at in columns] for row in dataset.rows]
        table = tree.Table([header, *rows])
        word = "Table" if figure.fault or figure.kind == "table" else "Figure"
        self._counts[word] += 1
        label = plain(f"{word} {self._counts[word]}.", bold=True)
        yield tree.Paragraph([label, plain(f" {dataset.title}")], is_caption=True)
        if word == "Table":
            yield table
        else:
            values = [[cell_number(row[at]) for at in columns] for row in dataset.rows]
            yield tree.Chart(
                self._counts[word], figure.kind, plain(dataset.title).text, table, values
            )
        yield tree.Paragraph([plain(_credit(dataset), italic=True)])


def _cell(dataset: Dataset, cell: Cell) -> list[TextRun]:
    text = cell_text(cell)
    return [plain(text), *(mark(NO_SOURCE) if text in dataset.unsourced else ())]


def _paragraph(spans: list[TextRun]) -> Iterator[Block]:
    if tree.words_of(spans).strip():
        first, *rest = dropwhile(lambda span: not span.text.strip(), spans)
        yield tree.Paragraph(
            [replace(first, text=first.text.lstrip()), *(s for s in rest if s.text)]
        )


def _credit(dataset: Dataset) -> str:
    cited = " ".join(f"[{number}]" for number in dataset.sources)
    origin = f" from {cited}" if cited else ", who named no source"
    credit = f"Dataset {dataset.id}, saved by {dataset.member}{origin}."
    if unsourced := dataset.unsourced:
        more = f" and {len(unsourced) - _LISTED} more" if len(unsourced) > _LISTED else ""
        credit += f" In no source: {'; '.join(unsourced[:_LISTED])}{more}."
    return credit
