"""Read experiments and their comparisons."""

from litestar.params import FromPath

from agister.experiments.comparison.model import Comparison
from agister.operations.experiments.results import (
    ExperimentList,
    experiment_comparison,
    experiment_list,
)
from agister.record.redact import redacted
from agister.web.api.openapi import failures, read_route
from agister.web.site import TheSite


@read_route("/experiments", responses=failures())
def list_experiments(site: TheSite) -> ExperimentList:
    """List the home's prepared experiments, newest first, each with its verdict so far."""
    return redacted(experiment_list(site))


@read_route("/experiments/{experiment_id:str}")
def show_experiment(site: TheSite, experiment_id: FromPath[str]) -> Comparison:
    """Pass rates, costs, paired differences and each task's attempts, under its last plan."""
    return redacted(experiment_comparison(site, experiment_id))
