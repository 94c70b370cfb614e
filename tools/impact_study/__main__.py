"""Print a project's rows of the table in docs/reference/impact-study.md."""

import argparse
import statistics
import sys
from itertools import islice
from pathlib import Path

from tools.impact_study.faults import Fault
from tools.impact_study.projects import CHECKOUT, PROJECTS, Copy
from tools.impact_study.study import Study

MOST_MISSED = 0.02


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.impact_study", description=__doc__)
    parser.add_argument("project", choices=PROJECTS)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cache", type=Path, default=CHECKOUT / ".cache/impact-study")
    options = parser.parse_args()
    copy = Copy(PROJECTS[options.project], options.cache.resolve() / options.project)
    study = Study(copy, options.seed)
    caught = list(islice(study.caught_faults(), options.faults))
    print(f"{len(study.tests)} tests in {study.seconds(study.tests):.1f} s; {len(caught)} faults")

    def row(tool: str, picked: dict[Fault, set[str]], missed: int) -> None:
        saved = [1 - study.seconds(tests) / study.seconds(study.tests) for tests in picked.values()]
        shares = f"{statistics.mean(saved):.0%} | {statistics.median(saved):.0%}"
        print(f"| {options.project} | {tool} | {missed} | {shares} |", flush=True)

    by_testmon = {each.fault: each.testmon for each in caught}
    row("pytest-testmon", by_testmon, sum(bool(each.failing - each.testmon) for each in caught))
    by_impact = {each.fault: study.picked_by_impact(each.fault) for each in caught}
    missed = study.missed(by_impact)
    row("`impact`", by_impact, len(missed))
    for fault, tests in missed.items():
        print(f"missed: {fault.path}:{fault.line} fails {', '.join(sorted(tests))}")
    return int(len(caught) < options.faults or len(missed) > MOST_MISSED * len(caught))


if __name__ == "__main__":
    sys.exit(main())
