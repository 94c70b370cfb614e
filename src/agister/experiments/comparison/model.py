"""A comparison. These names are the JSON of `experiment compare`: add fields, never rename them."""

from typing import Literal

from msgspec import Struct

from agister.experiments.statistics.power import SmallestDifference
from agister.experiments.statistics.rates import Interval
from agister.record.model import Cost

SCHEMA = "agister.experiment_comparison.v1"

SlotOutcome = Literal["passed", "failed", "fault", "unfinished", "untrusted"]
WarningKind = Literal[
    "untrusted",
    "withdrawn",
    "unsolved",
    "within_reach",
    "unfinished",
    "faults",
    "mixed_versions",
    "restored",
    "cost",
    "small_lead",
]


class RepeatResult(Struct, frozen=True, kw_only=True):
    """How one repeat of a task by a variant stands."""

    repeat: int
    outcome: SlotOutcome
    reason: str | None = None  # why it did not pass
    run_id: str | None = None
    run_status: str | None = None
    folder: str | None = None  # of the attempt, in the bundle
    cost: Cost | None = None
    seconds: float | None = None
    restored: list[str] = []  # tests and configuration that it had changed


class TaskResult(Struct, frozen=True, kw_only=True):
    """One task by one variant."""

    passed: int
    tried: int
    repeats: list[RepeatResult]


class VariantResult(Struct, frozen=True, kw_only=True):
    passed: int
    tried: int  # passed or failed
    faults: int  # slots whose last attempt was one
    unfinished: int
    untrusted: int
    tasks: int  # with an attempt that was tried
    pass_rate: float | None  # this and all below are None until one was
    interval: Interval | None
    pass_at: dict[str, float | None]  # by k
    cost_per_attempt: Cost | None
    cost_per_solved: Cost | None  # None if it solved nothing
    seconds_per_attempt: float | None


class PairResult(Struct, frozen=True, kw_only=True):
    """The pass rate of `variant` minus that of `baseline`, in the repeats that both have."""

    variant: str
    baseline: str
    tasks: int
    wins: int  # tasks at which `variant` passed more often
    losses: int
    difference: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    corrected_p_value: float | None = None  # for the number of pairs
    exact: bool = True
    settled: bool = False  # no attempt that is missing stands in the way of a verdict
    better: str | None = None


class ComparisonWarning(Struct, frozen=True):
    kind: WarningKind
    message: str
    details: list[str] = []  # all that comes from the user's files or the attempts


class Comparison(Struct, frozen=True, kw_only=True):
    schema: str
    name: str
    plan: str  # its digest
    series: str
    repeats: int
    finished: bool  # every slot has a pass or a fail
    winner: str | None  # better than each other variant
    verdict: str
    within_reach: bool  # of any attempt that counts
    smallest_difference: SmallestDifference
    spent: Cost  # by the attempts that have a receipt, faults included
    variants: dict[str, VariantResult]
    pairs: list[PairResult]
    tasks: dict[str, dict[str, TaskResult]]  # by task, then by variant
    warnings: list[ComparisonWarning]
