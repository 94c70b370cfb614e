"""Build the comparison of a plan's attempts."""

from functools import reduce
from itertools import combinations

from agister.experiments.bundle import Bundle
from agister.experiments.comparison.model import SCHEMA, Comparison, RepeatResult
from agister.experiments.comparison.pairs import pair_result
from agister.experiments.comparison.reading import read_slot
from agister.experiments.comparison.variants import GRADED, task_result, variant_result
from agister.experiments.comparison.warnings import small_leads, unsolved, warnings_of, withdrawn
from agister.experiments.comparison.wording import verdict
from agister.experiments.model import ExperimentPlan, slots_of
from agister.experiments.statistics.paired import alpha_for
from agister.experiments.statistics.power import smallest_difference
from agister.record.model import Cost


def compare(bundle: Bundle, plan: ExperimentPlan, series: str = "") -> Comparison:
    sealed = plan.sealed
    names = [variant.name for variant in sealed.variants]
    readings = [read_slot(bundle, slot) for slot in slots_of(sealed, series)]
    repeats: dict[str, dict[str, list[RepeatResult]]] = {
        task.name: {name: [] for name in names} for task in sealed.tasks
    }
    for each in readings:
        repeats[each.slot.task.name][each.slot.variant.name].append(each.result)
    grid = {task: {name: task_result(row[name]) for name in names} for task, row in repeats.items()}
    variants = {
        name: variant_result([row[name] for row in grid.values()], sealed.repeats) for name in names
    }
    alpha = alpha_for(len(names))
    pairs = [pair_result(grid, later, earlier, alpha) for earlier, later in combinations(names, 2)]
    better = [pair.better for pair in pairs]
    winner = next((name for name in names if pairs and better.count(name) == len(names) - 1), None)
    warnings = [
        *withdrawn(bundle, readings),
        *warnings_of(readings),
        *unsolved(plan, readings),
        *small_leads(pairs, alpha),
    ]
    spends = (receipt.spent for each in readings for receipt in each.receipts)
    is_spend_lost = any(result.untrusted for result in variants.values())
    smallest = smallest_difference(len(grid), sealed.repeats, len(names))
    return Comparison(
        schema=SCHEMA,
        name=sealed.name,
        plan=plan.digest,
        series=series,
        repeats=sealed.repeats,
        finished=all(each.result.outcome in GRADED for each in readings),
        winner=winner,
        verdict=verdict(winner, pairs, variants, smallest),
        within_reach=any(warning.kind == "within_reach" for warning in warnings),
        smallest_difference=smallest,
        spent=reduce(Cost.plus, spends, Cost(None) if is_spend_lost else Cost()),
        variants=variants,
        pairs=pairs,
        tasks=grid,
        warnings=warnings,
    )
