"""Place the variants on a plot of cost against pass rate. A place is a percentage of the plot."""

from typing import NamedTuple

from agister.experiments.comparison.model import VariantResult
from agister.web.pages.chart_layout import money_axis

_UNKNOWN_WIDTH = 24  # of the lane beside the cost axis, for variants whose cost is unknown
_GAP = 10
_NEAR = 7  # points as close as this would have their numbers on top of each other


class Point(NamedTuple):
    number: int  # the variant's place in the plan, from 1
    name: str
    result: VariantResult
    x: float
    y: float
    top: float  # of its interval
    bottom: float
    crowd: int  # how many earlier points lie near it


class Plot(NamedTuple):
    points: list[Point]
    ticks: list[tuple[float, str]]  # none if no cost is known
    lane: float | None  # where that of unknown costs begins


def plot_of(variants: dict[str, VariantResult]) -> Plot:
    costs = {
        name: each.cost_per_attempt.usd for name, each in variants.items() if each.cost_per_attempt
    }
    known = [usd for usd in costs.values() if usd is not None]
    unknown = [name for name, usd in costs.items() if usd is None]
    lane = 100 - _UNKNOWN_WIDTH if known else 0
    axis = money_axis(max(known) or 1) if known else {}
    scale = (lane - _GAP if unknown else 100) / max(axis, default=1)
    points: list[Point] = []
    for number, (name, result) in enumerate(variants.items(), 1):
        if result.pass_rate is None or result.interval is None:
            continue
        if (usd := costs[name]) is None:
            x = lane + (100 - lane) * (unknown.index(name) + 1) / (len(unknown) + 1)
        else:
            x = usd * scale
        rates = result.pass_rate, result.interval.high, result.interval.low
        y, top, bottom = (round(100 - 100 * rate, 2) for rate in rates)
        crowd = sum(abs(x - other.x) < _NEAR and abs(y - other.y) < _NEAR for other in points)
        points.append(Point(number, name, result, round(x, 2), y, top, bottom, crowd))
    ticks = [(round(usd * scale, 2), words) for usd, words in axis.items()]
    return Plot(points, ticks, lane if unknown else None)
