"""Read the experiments of a home, for a server. It takes a bundle's id, and never a path."""

from msgspec import Struct

from agister.common.errors import AgisterError
from agister.common.exact_text import readable
from agister.common.text import shorten, suggest
from agister.experiments.bundle import Bundle
from agister.experiments.comparison.build import compare
from agister.experiments.comparison.model import Comparison
from agister.experiments.reading import DamagedBundle
from agister.experiments.store import ExperimentStore
from agister.operations.scope import Scope
from agister.record.model import Cost


class ExperimentSummary(Struct, frozen=True, kw_only=True):
    id: str  # the name of its bundle's folder
    name: str
    repository: str
    prepared: str
    tasks: int
    variants: list[str]
    repeats: int
    tried: int  # of tasks * variants * repeats
    finished: bool
    winner: str | None
    verdict: str
    within_reach: bool
    spent: Cost


class UnreadableExperiment(Struct, frozen=True):
    id: str
    problem: str


class ExperimentList(Struct, frozen=True):
    experiments: list[ExperimentSummary]  # the one that was prepared last comes first
    unreadable: list[UnreadableExperiment]


def experiment_list(scope: Scope) -> ExperimentList:
    summaries, unreadable = [], []
    for bundle_id, bundle in _bundles(scope).items():
        try:
            summaries.append(_summary(bundle_id, bundle))
        except DamagedBundle as error:
            unreadable.append(UnreadableExperiment(bundle_id, readable(str(error))))
    summaries.sort(key=lambda summary: summary.prepared, reverse=True)
    return ExperimentList(summaries, unreadable)


def experiment_comparison(scope: Scope, bundle_id: str) -> Comparison:
    bundles = _bundles(scope)
    if bundle_id not in bundles:
        cause = f"there is no experiment with the id {shorten(bundle_id, 80)!r}"
        raise AgisterError(cause, suggest(bundle_id, bundles), category="not_found")
    return compare(bundles[bundle_id], bundles[bundle_id].plan())


def _bundles(scope: Scope) -> dict[str, Bundle]:
    return {
        readable(each.folder.name): each for each in ExperimentStore(scope.store.home).bundles()
    }


def _summary(bundle_id: str, bundle: Bundle) -> ExperimentSummary:
    plan = bundle.plan()
    comparison = compare(bundle, plan)
    return ExperimentSummary(
        id=bundle_id,
        name=comparison.name,
        repository=plan.origin.repository,
        prepared=plan.origin.created,
        tasks=len(comparison.tasks),
        variants=list(comparison.variants),
        repeats=comparison.repeats,
        tried=sum(variant.tried for variant in comparison.variants.values()),
        finished=comparison.finished,
        winner=comparison.winner,
        verdict=comparison.verdict,
        within_reach=comparison.within_reach,
        spent=comparison.spent,
    )
