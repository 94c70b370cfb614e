"""What a grader said of the untouched base, kept so that an attempt can be held against it."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from agister.common.files import hex_of, write_atomically
from agister.experiments.bundle import Bundle
from agister.experiments.grading.junit import Result
from agister.experiments.model import FrozenTask, digest_of

CLEARED = "cleared"  # in a bundle: what is known of the graders that were found sound


class BaseTrial(Struct, frozen=True, kw_only=True):
    results: dict[str, Result] = {}
    timed_out: bool = False
    doctests: list[str] = []  # that failed, as its log has them

    def failed_names(self) -> set[str]:
        """Name the tests that failed, without their classes."""
        failed = (test for test, result in self.results.items() if result == "failed")
        return {*self.doctests, *(test.rpartition("::")[2] for test in failed if "::" in test)}

    def evaded(
        self, results: Mapping[str, Result], *, names_hold: bool, adds_a_skip: bool
    ) -> dict[str, str]:
        """Return `skipped` or `missing` for each test that failed on the base, and is so now.

        `names_hold` is false for a runner that may report a failed build as a test. If the attempt
        `adds_a_skip`, only what the base skipped may be skipped.
        """
        failed = [test for test, result in self.results.items() if result == "failed"]
        # A file that pytest could not import may, once it can, skip itself for a missing package.
        held = [test for test in failed if "::" in test or not names_hold]
        if adds_a_skip:
            held = [test for test in results if self.results.get(test) != "skipped"]
        evaded = {test: "skipped" for test in held if results.get(test) == "skipped"}
        if not names_hold:
            return evaded
        present = _with_groups(results)
        gone = (test for test in failed if "::" in test and _dotted(test) not in present)
        return evaded | dict.fromkeys(gone, "missing")


def _dotted(test: str) -> str:
    """Drop a test's parameters, which may come from the code that a fix changes."""
    return test.partition("[")[0].replace("::", ".")


def _with_groups(tests: Iterable[str]) -> set[str]:
    """Add each test's classes, since one that could not be collected was reported as a test."""
    names = [_dotted(test).split(".") for test in tests]
    return {".".join(parts[:end]) for parts in names for end in range(1, len(parts) + 1)}


def _path(bundle: Bundle, task: FrozenTask) -> Path:
    return bundle.folder / CLEARED / f"{hex_of(digest_of(task))}.json"


def save_trial(bundle: Bundle, task: FrozenTask, trial: BaseTrial) -> None:
    (path := _path(bundle, task)).parent.mkdir(exist_ok=True)
    write_atomically(path, msgspec.json.encode(trial))


def read_trial(bundle: Bundle, task: FrozenTask) -> BaseTrial | None:
    try:
        return msgspec.json.decode(_path(bundle, task).read_bytes(), type=BaseTrial)
    except (OSError, ValueError):  # the base is then tried again
        return None
