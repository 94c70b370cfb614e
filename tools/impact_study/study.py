"""Find faults that the suite catches, and what each tool would run for them.

Running Agister's whole suite for each fault would take hours, so there are two shortcuts. A fault
is shown to be caught by running a sample of the tests that reach its line. The tests that `impact`
leaves out are all run, but with every fault at once that leaves them out, and are then narrowed
down if they fail.
"""

import json
import pickle
import random
import sys
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, TypeVar

from tools.impact_study.faults import Fault, draw_faults, with_probe
from tools.impact_study.projects import Copy

T = TypeVar("T")
_DRAWN = 400
_SAMPLE_SECONDS = 4


class Caught(NamedTuple):
    fault: Fault
    testmon: set[str]  # the tests that it picks
    failing: set[str]  # some of the tests that fail


class Study:
    def __init__(self, copy: Copy, seed: int) -> None:
        self.copy, self.seed = copy, seed
        self.faults = draw_faults(copy.root, copy.project.source, seed, _DRAWN)
        suite = copy.project.suite
        first = self._kept("first", lambda: copy.results(*suite, "--testmon-noselect"))
        probed = self._kept(f"probed-{seed}", self._probe)
        self.tests = {name: probed[name] for name, each in first.items() if not each.failed}

    def _kept(self, name: str, measure: Callable[[], T]) -> T:
        """Measure once, so that a study that was stopped goes on."""
        file = self.copy.folder / f"{name}.pickle"
        if not file.exists():
            file.write_bytes(pickle.dumps(measure()))
        return pickle.loads(file.read_bytes())

    def _probe(self):
        probes = [with_probe(self.copy.root, each, n) for n, each in enumerate(self.faults)]
        with self.copy.having(probes):
            return self.copy.results(*self.copy.project.suite)

    def caught_faults(self) -> Iterator[Caught]:
        for number in range(len(self.faults)):
            if caught := self._kept(f"fault-{self.seed}-{number}", lambda n=number: self._try(n)):
                yield caught

    def _try(self, number: int) -> Caught | None:
        reaching = {name for name, each in self.tests.items() if number in each.reached}
        if not reaching:
            return None
        flags = ("--testmon-forceselect", "--testmon-nocollect", "--collect-only")
        with self.copy.having([self.faults[number]]):
            listed = self.copy.pytest(*self.copy.project.suite, *flags)
            # If the fault breaks an import, testmon reports that as a full run would.
            is_listed = listed.returncode in (0, 5)
            picked = self.tests.keys() & (listed.stdout.splitlines() if is_listed else self.tests)
            halves = (reaching & picked, reaching - picked)
            failing = {test for half in halves for test in self._first_failure(self._sample(half))}
        return Caught(self.faults[number], picked, failing) if failing else None

    def _sample(self, tests: Collection[str]) -> list[str]:
        sample: list[str] = []
        for test in random.Random(self.seed).sample(sorted(tests), len(tests)):
            if self.seconds(sample) < _SAMPLE_SECONDS and len(sample) < 500:
                sample.append(test)
        return sample

    def _first_failure(self, tests: list[str]) -> list[str]:
        results = self.copy.results("-x", "--timeout=40", *tests) if tests else {}
        return [name or tests[0] for name, each in results.items() if each.failed]

    def seconds(self, tests: Collection[str]) -> float:
        return sum(self.tests[test].seconds for test in tests)

    def picked_by_impact(self, fault: Fault) -> set[str]:
        with self.copy.having([fault]):
            done = self.copy.run(sys.executable, "-P", "-m", "agister", "impact", "--json")
        files = set(json.loads(done.stdout)["tests"])
        return {test for test in self.tests if test.partition("::")[0] in files}

    def missed(self, picked: dict[Fault, set[str]]) -> dict[Fault, set[str]]:
        """Return, for each fault, the tests that fail although they were not picked."""
        groups: dict[tuple[Fault, ...], list[str]] = {}
        for test in self.tests:
            faults = tuple(fault for fault, tests in picked.items() if test not in tests)
            groups.setdefault(faults, []).append(test)
        missed: dict[Fault, set[str]] = {}
        for faults, tests in groups.items():
            for fault, failing in self._narrowed(faults, tests):
                missed.setdefault(fault, set()).update(failing)
        return missed

    def _narrowed(
        self, faults: tuple[Fault, ...], tests: list[str]
    ) -> Iterator[tuple[Fault, list[str]]]:
        if not faults:
            return
        with self.copy.having(faults):
            results = self.copy.results("--timeout=60", *tests)
        failing = [test for test in tests if test not in results or results[test].failed]
        if failing and len(faults) == 1:
            yield faults[0], failing
        elif failing:
            yield from self._narrowed(faults[::2], failing)
            yield from self._narrowed(faults[1::2], failing)
