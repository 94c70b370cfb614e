"""What running a plan would take, and what it could show."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from agister.common.errors import AgisterError
from agister.experiments.bundle import RECEIPT, Bundle
from agister.experiments.comparison.reading import SlotReading, read_slot
from agister.experiments.model import ExperimentPlan, FrozenVariant, Receipt, slots_of
from agister.experiments.prepare import costs
from agister.experiments.prepare.request import settings_folder
from agister.experiments.reading import read_receipt
from agister.experiments.statistics.power import SmallestDifference, smallest_difference
from agister.plan.model import Plan
from agister.plan.resolver import Resolver
from agister.record.store import Store
from agister.settings.frozen import frozen_settings
from agister.worktree.git import find_repository


class VariantForecast(Struct, frozen=True, kw_only=True):
    """Its money is for all its `runs`. None is unknown, or no limit."""

    runs: int
    carried_over: int
    max_cost_usd: float | None
    no_limit: str | None  # why no limit holds
    likely_cost_usd: float | None
    likely_from: str | None  # attempts or runs
    samples: int


class Forecast(Struct, frozen=True, kw_only=True):
    name: str
    plan_sha256: str
    bundle: str
    tasks: int
    repeats: int
    runs: int  # still to make
    carried_over: int  # attempts that have their grade
    max_cost_usd: float | None
    likely_cost_usd: float | None
    smallest_difference: SmallestDifference
    variants: dict[str, VariantForecast]


def forecast(bundle: Bundle, plan: ExperimentPlan, home: Path, series: str = "") -> Forecast:
    sealed = plan.sealed
    readings = [read_slot(bundle, slot) for slot in slots_of(sealed, series)]
    history = _History(bundle, plan, Store(home))
    variants = {
        variant.name: _of_variant(
            variant,
            frozen_plan(bundle, variant, home),
            [each for each in readings if each.slot.variant.name == variant.name],
            history,
        )
        for variant in sealed.variants
    }
    return Forecast(
        name=sealed.name,
        plan_sha256=plan.digest,
        bundle=str(bundle.folder),
        tasks=len(sealed.tasks),
        repeats=sealed.repeats,
        runs=sum(each.runs for each in variants.values()),
        carried_over=sum(each.carried_over for each in variants.values()),
        max_cost_usd=_total([each.max_cost_usd for each in variants.values()]),
        likely_cost_usd=_total([each.likely_cost_usd for each in variants.values()]),
        smallest_difference=smallest_difference(len(sealed.tasks), sealed.repeats, len(variants)),
        variants=variants,
    )


def frozen_plan(bundle: Bundle, variant: FrozenVariant, home: Path) -> Plan | None:
    """Resolve a variant's workflow from the bundle. A command has none."""
    if variant.workflow is None:
        return None
    folder = settings_folder(bundle, variant.settings)
    resolver = Resolver(
        frozen_settings(folder, home, folder), variant.agents, models=variant.models
    )
    plan, resolution = resolver.workflow(variant.workflow)
    if plan is None or resolution.findings:
        cause = f"variant {variant.name} cannot run from its frozen settings"
        raise AgisterError(f"{cause}: {resolution.refusal()}")
    return plan


class _History:
    def __init__(self, bundle: Bundle, plan: ExperimentPlan, store: Store) -> None:
        self._bundle, self._store, self._root = bundle, store, Path(plan.origin.repository)
        self._receipts: list[Receipt] = []
        for path in bundle.folder.glob(f"attempts/*/{RECEIPT}"):
            with suppress(AgisterError):  # `verify` reports it
                self._receipts.append(read_receipt(path))

    def of_attempts(self, variant: FrozenVariant) -> costs.Likely | None:
        """Average this variant's attempts in any plan where it had these agents and models."""
        plans = set()
        for digest in {each.plan for each in self._receipts if each.variant == variant.name}:
            with suppress(AgisterError):
                if _identity(variant) in map(_identity, self._bundle.plan(digest).sealed.variants):
                    plans.add(digest)
        alike = [r for r in self._receipts if r.variant == variant.name and r.plan in plans]
        return costs.from_attempts(alike)

    def of_runs(self, plan: Plan) -> costs.Likely | None:
        repository = find_repository(self._root) if self._root.is_dir() else None
        place = repository.common_dir if repository else self._root
        return costs.from_runs(plan, self._store, str(place))


def _identity(variant: FrozenVariant) -> object:
    return variant.name, variant.workflow, variant.agents, variant.models


def _of_variant(
    variant: FrozenVariant, plan: Plan | None, readings: list[SlotReading], history: _History
) -> VariantForecast:
    graded = sum(each.result.outcome in ("passed", "failed") for each in readings)
    runs, most = len(readings) - graded, costs.most_usd(variant, plan)
    source, likely = None, None
    if plan and most == 0:
        likely = costs.Likely(0.0, 0)
    elif plan and (likely := history.of_attempts(variant)):
        source = "attempts"
    elif plan and (likely := history.of_runs(plan)):
        source = "runs"
    each = likely and (likely.usd if most is None else min(likely.usd, most))
    return VariantForecast(
        runs=runs,
        carried_over=graded,
        max_cost_usd=_times(runs, most),
        no_limit=_why_no_limit(plan) if runs and most is None else None,
        likely_cost_usd=_times(runs, each),
        likely_from=source,
        samples=likely.samples if likely else 0,
    )


def _why_no_limit(plan: Plan | None) -> str:
    if plan is None:
        return "a command reports no cost"
    if silent := costs.silent_agents(plan):
        return f"agent {silent[0]} reports no cost"
    return "it has no max_cost_usd"


def _times(runs: int, usd: float | None) -> float | None:
    if not runs:
        return 0.0
    return None if usd is None else round(runs * usd, 6)


def _total(amounts: list[float | None]) -> float | None:
    return None if None in amounts else round(sum(each or 0.0 for each in amounts), 6)
