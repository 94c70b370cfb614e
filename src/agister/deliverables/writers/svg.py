"""A chart as SVG, for HTML and for Typst. Its text takes the colour of the page's."""

from html import escape

from agister.deliverables.charts import FONT_SIZE, WIDTH, Box, Line, Shape, drawing_of
from agister.deliverables.tree import Chart


def svg_of(chart: Chart, font: str = "system-ui, sans-serif") -> str:
    height, shapes = drawing_of(chart)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height:.1f}" role="img" '
        f'font-family="{font}" font-size="{FONT_SIZE}" fill="currentColor">'
        f"<title>{escape(chart.title)}</title>{''.join(map(_shape, shapes))}</svg>"
    )


def _shape(shape: Shape) -> str:
    if isinstance(shape, Box):
        size = f'width="{shape.width:.1f}" height="{shape.height:.1f}"'
        return f'<rect x="{shape.x:.1f}" y="{shape.y:.1f}" {size} fill="#{shape.colour}"/>'
    if isinstance(shape, Line):
        (x1, y1), (x2, y2) = shape.start, shape.end
        stroke = f'stroke="#{shape.colour}" stroke-width="{shape.width}"'
        return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" {stroke}/>'
    place = f'x="{shape.x:.1f}" y="{shape.y + FONT_SIZE / 3:.1f}" text-anchor="{shape.anchor}"'
    return f"<text {place}>{escape(shape.text)}</text>"
