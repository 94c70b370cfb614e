"""What a reader must know before trusting a comparison."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from agister.common.text import count, listing
from agister.experiments.bundle import Bundle
from agister.experiments.comparison.model import ComparisonWarning, PairResult
from agister.experiments.comparison.reading import SlotReading
from agister.experiments.comparison.variants import GRADED
from agister.experiments.model import ExperimentPlan
from agister.experiments.receipts.withdrawn import withdrawn_slots
from agister.experiments.statistics.paired import with_missed_tasks


def warnings_of(readings: list[SlotReading]) -> list[ComparisonWarning]:
    graded = [each for each in readings if each.result.outcome in GRADED]
    return [*_of_missing(readings), *_of_graded(graded), *_of_versions(graded)]


def withdrawn(bundle: Bundle, readings: list[SlotReading]) -> Iterator[ComparisonWarning]:
    slots = {each.slot.key: each for each in readings if each.result.outcome != "untrusted"}
    read = {receipt.digest for each in readings for receipt in each.receipts}
    if names := [_name(slots[key]) for key in withdrawn_slots(bundle, slots, read)]:
        message = (
            f"Deleted or replaced: {count(len(names), 'finished attempt')}."
            " The rates and costs lack the first result."
        )
        yield ComparisonWarning("withdrawn", message, names)


def unsolved(plan: ExperimentPlan, readings: list[SlotReading]) -> Iterator[ComparisonWarning]:
    """Warn of tasks whose grader has never been seen to pass anything."""
    doubted = {each.slot.task.name for each in readings if each.result.outcome == "failed"}
    doubted -= {each.slot.task.name for each in readings if each.result.outcome != "failed"}
    if names := sorted(doubted - plan.origin.solutions.keys()):
        message = (
            f"Every attempt failed {count(len(names), 'task')} without a `solution`,"
            " so nothing shows that its grader can pass."
        )
        yield ComparisonWarning("unsolved", message, names)


def small_leads(pairs: list[PairResult], alpha: float) -> Iterator[ComparisonWarning]:
    """Warn of a lead that may hold on these tasks alone, which the test cannot see."""
    if small := [
        f"{pair.variant} against {pair.baseline}"
        for pair in pairs
        if pair.better and with_missed_tasks(abs(pair.difference or 0), pair.tasks, alpha) <= 0
    ]:
        message = "With so few tasks, a lead may hold on these alone. Other tasks could undo it."
        yield ComparisonWarning("small_lead", message, small)


def _of_missing(readings: list[SlotReading]) -> Iterator[ComparisonWarning]:
    if untrusted := [each for each in readings if each.result.outcome == "untrusted"]:
        message = f"Left out: {count(len(untrusted), 'attempt')} with a damaged or altered receipt."
        details = [f"{_name(each)}: {each.result.reason}" for each in untrusted]
        yield ComparisonWarning("untrusted", message, details)
    if left := [each.slot.variant.name for each in readings if each.result.outcome == "unfinished"]:
        message = f"Not finished: {len(left):,} of {count(len(readings), 'attempt')}."
        yield ComparisonWarning("unfinished", message, _tallied(left))
    faults = [
        f"{each.slot.variant.name}: {receipt.grade.reason or 'no reason was given'}"
        for each in readings
        for receipt in each.receipts
        if receipt.grade.outcome == "fault"
    ]
    if faults:
        remaining = sum(each.result.outcome == "fault" for each in readings)
        state = f"Still to be tried again: {count(remaining, 'attempt')}"
        message = (
            f"Left out of the rates: {count(len(faults), 'fault')} of a provider, the set-up or"
            f" Agister. {state if remaining else 'Each was tried again'}."
        )
        yield ComparisonWarning("faults", message, _tallied(faults))


def _of_graded(graded: list[SlotReading]) -> Iterator[ComparisonWarning]:
    if reasons := [why for each in graded if (why := each.receipts[-1].within_reach)]:
        share = f"{len(reasons):,} of {count(len(graded), 'attempt')}"
        message = f"The answer was within reach in {share}, so a pass may have been copied."
        yield ComparisonWarning("within_reach", message, list(dict.fromkeys(reasons)))
    if changed := [each for each in graded if each.result.restored]:
        message = (
            f"In {count(len(changed), 'attempt')}, tests or their configuration were changed,"
            " and put back for grading."
        )
        details = [f"{_name(each)}: {listing(each.result.restored)}" for each in changed]
        yield ComparisonWarning("restored", message, details)
    if unknown := [each.slot.variant.name for each in graded if each.receipts[-1].cost.usd is None]:
        message = f"The cost of {count(len(unknown), 'attempt')} is unknown, in whole or in part."
        yield ComparisonWarning("cost", message, _tallied(unknown))


def _of_versions(graded: list[SlotReading]) -> Iterator[ComparisonWarning]:
    used: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for each in graded:
        for runtime, version in each.receipts[-1].versions.items():
            used[runtime][version].add(each.slot.variant.name)
    details = [
        f"{runtime} {version}: {listing(sorted(variants))}"
        for runtime, versions in used.items()
        if len(versions) > 1
        for version, variants in versions.items()
    ]
    if details:
        message = "The attempts used several versions of one CLI, which may explain a difference."
        yield ComparisonWarning("mixed_versions", message, details)


def _name(reading: SlotReading) -> str:
    slot = reading.slot
    return f"{slot.task.name}, {slot.variant.name}, repeat {slot.repeat}"


def _tallied(texts: list[str]) -> list[str]:
    return [f"{text} ({number:,})" for text, number in Counter(texts).most_common()]
