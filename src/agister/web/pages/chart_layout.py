"""Figures as the bars and ticks of a chart. A length is a percentage of the axis."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agister.common.durations import show_duration
from agister.record.costs import show_cost
from agister.reports.stats import Figures

_NOTHING = "\N{EN DASH}"
_CLOCK_STEPS = (15, 30, 60, 120, 300, 600, 900, 1800, 3600)


class Category(NamedTuple):
    name: str
    figures: Figures | None  # none on a day when nothing ran


class Reading(NamedTuple):
    value: float | None  # None gets no bar, not even one of zero length
    words: str
    is_unknown: bool = False  # then `value` is only the part that is known


class ChartBar(NamedTuple):
    name: str
    length: float | None
    reading: Reading
    figures: Figures | None


class Chart:
    def __init__(
        self,
        key: str,
        title: str,
        groups: Sequence[Category],
        read: Callable[[Figures], Reading],
        axis: Callable[[float], dict[float, str]],
    ) -> None:
        readings = [read(g.figures) if g.figures else Reading(None, "no runs") for g in groups]
        ticks = axis(max((reading.value or 0 for reading in readings), default=0) or 1)
        top = max(ticks)
        lengths = [None if r.value is None else round(100 * r.value / top, 2) for r in readings]
        self.key, self.title = key, title
        self.ticks = [(round(100 * value / top, 2), words) for value, words in ticks.items()]
        self.bars = [
            ChartBar(group.name, length, reading, group.figures)
            for group, length, reading in zip(groups, lengths, readings, strict=True)
        ]


def charts_of(groups: Sequence[Category]) -> list[Chart]:
    return [
        Chart("cost", "Cost", groups, cost_of, money_axis),
        Chart("time", "Mean time", groups, time_of, _time_axis),
        Chart("rate", "Pass rate", groups, rate_of, lambda _: {0: "0", 0.5: "50%", 1: "100%"}),
    ]


def cost_of(figures: Figures) -> Reading:
    cost = figures.cost
    if not figures.count:
        return Reading(None, _NOTHING)
    words = show_cost(cost).removeprefix("cost ")
    if cost.usd is None:
        return Reading(cost.known_usd or None, words, is_unknown=True)
    return Reading(cost.usd, words)


def time_of(figures: Figures) -> Reading:
    seconds = figures.mean_seconds
    return Reading(seconds, _NOTHING if seconds is None else show_duration(seconds))


def rate_of(figures: Figures) -> Reading:
    rate = figures.pass_rate
    return Reading(rate, _NOTHING if rate is None else f"{rate:.0%}")


def money_axis(maximum: float) -> dict[float, str]:
    step = _round_step(max(maximum / 4, 0.0001))
    places = 0 if step >= 1 else 2 if step >= 0.01 else 4
    return {value: f"${value:,.{places}f}" for value in _multiples(step, maximum)}


def _time_axis(maximum: float) -> dict[float, str]:
    minimum = max(maximum / 4, 0.001)
    on_the_clock = (step for step in _CLOCK_STEPS if step >= minimum)
    step = _round_step(minimum) if minimum <= 10 else next(on_the_clock, 0)
    step = step or 3600 * _round_step(minimum / 3600)
    return {value: show_duration(value) if value else "0" for value in _multiples(step, maximum)}


def _round_step(minimum: float) -> float:
    power = 10.0 ** math.floor(math.log10(minimum))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= minimum)


def _multiples(step: float, maximum: float) -> list[float]:
    return [step * number for number in range(math.ceil(maximum / step) + 1)]
