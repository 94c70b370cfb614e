"""The list of experiments, and the page of one."""

from itertools import islice
from math import ceil

from litestar.params import FromPath, FromQuery

from agister.experiments.comparison import wording
from agister.experiments.statistics.power import show_smallest_difference
from agister.operations.experiments.results import experiment_comparison, experiment_list
from agister.record.redact import redacted
from agister.record.store import is_run_id
from agister.web.pages.experiments.plot import plot_of
from agister.web.pages.jinja import Html, page, page_route
from agister.web.site import TheSite

_MAX_ROWS = 200
_MAX_ATTEMPTS = 600  # in one page of the grid


@page_route("/experiments")
def experiments_page(site: TheSite) -> Html:
    return page("experiments.html", listed=experiment_list(site), max_rows=_MAX_ROWS)


@page_route("/experiments/{experiment_id:str}")
def experiment_page(site: TheSite, experiment_id: FromPath[str], part: FromQuery[int] = 1) -> Html:
    comparison = redacted(experiment_comparison(site, experiment_id))  # before any text is cut
    size = max(1, _MAX_ATTEMPTS // max(1, len(comparison.variants) * comparison.repeats))
    parts = max(1, ceil(len(comparison.tasks) / size))
    part = min(max(part, 1), parts)
    return page(
        "experiment.html",
        experiment_id=experiment_id,
        comparison=comparison,
        rows=list(islice(comparison.tasks.items(), (part - 1) * size, part * size)),
        part=part,
        part_count=parts,
        plot=plot_of(comparison.variants),
        smallest=show_smallest_difference(comparison.smallest_difference),
        words=wording,
        has_run=lambda run_id: is_run_id(run_id or "") and site.store.folder(run_id).is_dir(),
    )
