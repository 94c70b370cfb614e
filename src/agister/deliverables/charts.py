"""Lay out a chart as boxes, lines and labels, which each format can draw. Units are points."""

import re
from collections.abc import Iterator
from itertools import pairwise
from math import ceil, floor, log10
from typing import NamedTuple
from unicodedata import east_asian_width

from agister.deliverables.tree import Chart, words_of

WIDTH, FONT_SIZE = 440, 9
# Told apart by most colour-blind readers, on a light page and on a dark one.
_COLOURS = ("2F7EBD", "E08A00", "009E73", "CC79A7", "D55E00", "808080")
_GRID = "A0A0A0"
_ROW, _LETTER, _PLOT_HEIGHT = 14, 5.4, 180


class Box(NamedTuple):
    x: float
    y: float  # from the top
    width: float
    height: float
    colour: str


class Line(NamedTuple):
    start: tuple[float, float]
    end: tuple[float, float]
    width: float
    colour: str


class Label(NamedTuple):
    x: float
    y: float  # of its middle
    text: str
    anchor: str = "start"  # or middle or end


Shape = Box | Line | Label


class Drawing(NamedTuple):
    height: float
    shapes: list[Shape]


def drawing_of(chart: Chart) -> Drawing:
    header, *rows = ([words_of(cell) for cell in row] for row in chart.table.rows)
    legend = list(_legend(header[1:]))
    top = max(shape.y for shape in legend if isinstance(shape, Label)) + _ROW
    draw = _bars if chart.kind == "bar" else _lines
    shapes = [*legend, *draw(rows, chart.values, top)]
    bottom = max(shape.y for shape in shapes if isinstance(shape, Label)) + _ROW
    if chart.kind == "line":
        shapes.append(Label(WIDTH / 2, bottom, _fitted(header[0], WIDTH), "middle"))
        bottom += _ROW
    return Drawing(bottom, shapes)


def _width(text: str) -> float:
    return sum(
        _LETTER * (1.7 if east_asian_width(c) in "WF" else 1.25 if c.isupper() else 1) for c in text
    )


def _fitted(text: str, room: float) -> str:
    """Shorten a label in its middle, as names that are alike tend to differ at either end."""
    keep, shown = len(text) // 2, text
    while _width(shown) > room and keep > 1:
        keep -= 1
        shown = f"{text[:keep]}…{text[-keep:]}"
    return shown


def _legend(names: list[str]) -> Iterator[Shape]:
    x, y = 0.0, _ROW / 2
    for name, colour in zip(names, _COLOURS, strict=False):
        text = _fitted(name, WIDTH - 24)
        if x + 12 + _width(text) > WIDTH:
            x, y = 0, y + _ROW
        yield Box(x, y - 4, 8, 8, colour)
        yield Label(x + 12, y, text)
        x += 24 + _width(text)


def _bars(rows: list[list[str]], values: list[list[float | None]], top: float) -> Iterator[Shape]:
    """Draw bars that lie, so that long names fit. They start at zero, and show their values."""
    numbers = [0, *(value for row in values for value in row[1:] if value is not None)]
    low, high = min(numbers), max(numbers)
    left = min(max(_width(row[0]) for row in rows), 170) + 8
    room = WIDTH - left - min(max(_width(cell) for row in rows for cell in row[1:]), 160) - 8
    scale = room / (high - low or 1)
    zero, y = left - low * scale, top
    for row, row_values in zip(rows, values, strict=True):
        yield Label(left - 6, y + _ROW * (len(row) - 1) / 2, _fitted(row[0], 170), "end")
        for text, value, colour in zip(row[1:], row_values[1:], _COLOURS, strict=False):
            length = (value or 0) * scale
            if value is not None:
                yield Box(zero + min(length, 0), y + 1, abs(length), _ROW - 2, colour)
            yield Label(
                zero + max(length, 0) + 4, y + _ROW / 2, "no data" if value is None else text
            )
            y += _ROW
        y += 5
    yield Line((zero, top), (zero, y - 5), 0.6, _GRID)


def _lines(rows: list[list[str]], values: list[list[float | None]], top: float) -> Iterator[Shape]:
    """Draw a line for each column. A missing value leaves a gap."""
    ticks = _ticks([value for row in values for value in row[1:] if value is not None])
    low, high = min(ticks), max(ticks)
    left, bottom = max(map(_width, ticks.values())) + 8, top + _PLOT_HEIGHT

    def height(value: float) -> float:
        return bottom - (value - low) / (high - low) * _PLOT_HEIGHT

    for value, text in ticks.items():
        yield Line((left, height(value)), (WIDTH, height(value)), 0.3, _GRID)
        yield Label(left - 6, height(value), text, "end")
    names = [_fitted(row[0], 80) for row in rows]
    margin = max(map(_width, names)) / 2 + 4
    places = _places([row[0] for row in values], names, left + margin, WIDTH - margin)
    order, free = sorted(range(len(rows)), key=places.__getitem__), 0.0
    for at in order:
        if places[at] - margin >= free:
            yield Label(places[at], bottom + 10, names[at], "middle")
            free = places[at] + margin
    for column, colour in zip(range(1, len(rows[0])), _COLOURS, strict=False):
        cells = ((places[at], values[at][column]) for at in order)
        points = [None if value is None else (x, height(value)) for x, value in cells]
        yield from (Line(a, b, 1.5, colour) for a, b in pairwise(points) if a and b)
        yield from (Box(x - 1.5, y - 1.5, 3, 3, colour) for x, y in filter(None, points))


def _places(labels: list[float | None], names: list[str], left: float, right: float) -> list[float]:
    """Space the rows by their labels if those are numbers, such as years, and else evenly."""
    numbers = [label for label in labels if label is not None]
    is_ordered = numbers in (sorted(numbers), sorted(numbers, reverse=True))
    decimals = re.findall(r"\.(\d+)", " ".join(names))  # a mark may follow a name
    has_tenth = "9" in decimals and "10" in decimals  # 3.9, 3.10 looks like a falling pair
    are_versions = has_tenth or (not is_ordered and any(number % 1 for number in numbers))
    if len(set(numbers)) < len(labels) or are_versions:
        numbers = list(map(float, range(len(labels))))
    low, span = min(numbers), max(numbers) - min(numbers)
    return [left + (right - left) * ((n - low) / span if span else 0.5) for n in numbers]


def _ticks(numbers: list[float]) -> dict[float, str]:
    """Return round values that enclose the numbers, each with its label."""
    low, high = min(numbers), max(numbers)
    if high - low <= abs(high) * 1e-9:
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    power = floor(log10((high - low) / 6))
    step = next(s for n in (1, 2, 5, 10, 20) if (s := n * 10.0**power) * 6 >= high - low)
    decimals = max(-floor(log10(step) + 1e-9), 0)
    style = f",.{decimals}f" if decimals < 12 and max(-low, high) < 1e15 else ".12g"
    return {
        n * step: format(n * step, style) for n in range(floor(low / step), ceil(high / step) + 1)
    }
