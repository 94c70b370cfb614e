"""A forecast in words."""

from collections.abc import Iterator

from agister.common.text import count, listing
from agister.experiments.prepare.forecast import Forecast, VariantForecast
from agister.experiments.prepare.sandbox import SandboxForecast
from agister.experiments.statistics.power import show_smallest_difference
from agister.record.costs import show_cost
from agister.record.model import Cost

_SAMPLES = {"attempts": "earlier attempt", "runs": "past run"}


def forecast_lines(forecast: Forecast) -> Iterator[str]:
    size = (
        count(forecast.tasks, "task"),
        count(len(forecast.variants), "variant"),
        count(forecast.repeats, "repeat"),
    )
    kept = f", less {count(forecast.carried_over, 'finished attempt')}"
    yield f"{count(forecast.runs, 'run')} to make: {' x '.join(size)}" + (
        kept if forecast.carried_over else ""
    )
    if forecast.runs:
        yield f"In all: {_likely(forecast.likely_cost_usd)}; {_most(forecast.max_cost_usd)}"
        for name, variant in forecast.variants.items():
            yield f"  {name}: {_of_variant(variant)}"
    yield show_smallest_difference(forecast.smallest_difference)


def _of_variant(variant: VariantForecast) -> str:
    if not variant.runs:
        return "finished"
    likely, most = _likely(variant.likely_cost_usd), _most(variant.max_cost_usd)
    if variant.likely_from:
        likely += f" (from {count(variant.samples, _SAMPLES[variant.likely_from])})"
    if variant.no_limit:
        most += f", as {variant.no_limit}"
    return f"{count(variant.runs, 'run')}, {likely}; {most}"


def _likely(usd: float | None) -> str:
    return "cost unknown" if usd is None else f"likely {show_cost(Cost(usd, usd))}"


def _most(usd: float | None) -> str:
    return "no cost limit" if usd is None else f"limited to {show_cost(Cost(usd, usd))}"


def sandbox_lines(sandbox: SandboxForecast) -> Iterator[str]:
    if sandbox.required and not sandbox.works:
        yield f"It cannot run here, as it needs a sandbox: {sandbox.problem}; {sandbox.fix}"
    elif not sandbox.within_reach:
        yield "A sandbox works here, and hides the answers from the attempts."
    for why in dict.fromkeys(sandbox.within_reach.values()):
        names = listing(name for name, own in sandbox.within_reach.items() if own == why)
        fix = f"; {sandbox.fix}" if sandbox.problem and sandbox.problem in why else ""
        yield f"The answers will be within reach of {names}: {why}{fix}"
