"""Compare two variants, and decide whether one may be called better."""

from agister.experiments.comparison.model import PairResult, TaskResult
from agister.experiments.comparison.variants import GRADED
from agister.experiments.statistics.paired import Lead, paired_difference
from agister.experiments.statistics.rates import ALPHA

Grid = dict[str, dict[str, TaskResult]]
# For each task and repeat, the outcomes of two variants.
Outcomes = list[list[tuple[str, str]]]


def pair_result(grid: Grid, variant: str, baseline: str, alpha: float) -> PairResult:
    outcomes = _outcomes(grid, variant, baseline)
    leads = _leads(outcomes)
    if not leads:
        return PairResult(variant=variant, baseline=baseline, tasks=0, wins=0, losses=0)
    found = paired_difference(leads, alpha)
    ahead, behind = (variant, baseline) if found.mean > 0 else (baseline, variant)
    missing = {each for task in outcomes for both in task for each in both}.difference(GRADED)
    is_settled = missing <= {"fault"}
    if missing and is_settled and found.is_significant:
        is_settled = _outlasts_faults(_outcomes(grid, ahead, behind), alpha)
    return PairResult(
        variant=variant,
        baseline=baseline,
        tasks=len(leads),
        wins=sum(lead.passes > 0 for lead in leads),
        losses=sum(lead.passes < 0 for lead in leads),
        difference=found.mean,
        interval=found.interval,
        p_value=found.p_value,
        corrected_p_value=min(1.0, found.p_value * ALPHA / alpha),
        exact=found.is_exact,
        settled=is_settled,
        better=ahead if is_settled and found.is_significant else None,
    )


def _outcomes(grid: Grid, first: str, second: str) -> Outcomes:
    return [
        [
            (one.outcome, two.outcome)
            for one, two in zip(row[first].repeats, row[second].repeats, strict=True)
        ]
        for row in grid.values()
    ]


def _leads(outcomes: Outcomes) -> list[Lead]:
    """Count only the repeats that both have. With unequal numbers, the test would not be exact."""
    leads = []
    for task in outcomes:
        if both := [(one, two) for one, two in task if one in GRADED and two in GRADED]:
            passes = sum((one == "passed") - (two == "passed") for one, two in both)
            leads.append(Lead(passes, len(both)))
    return leads


def _outlasts_faults(outcomes: Outcomes, alpha: float) -> bool:
    """Whether the first variant stays better if each fault, tried again, goes against it."""
    worst = [
        [
            ("failed" if one == "fault" else one, "passed" if two == "fault" else two)
            for one, two in task
        ]
        for task in outcomes
    ]
    return paired_difference(_leads(worst), alpha).interval.low > 0
