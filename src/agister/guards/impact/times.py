"""How long each test file took and whether it failed, as JUnit reports said."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from agister.common.errors import BadValue, reason
from agister.common.files import MIB, write_atomically
from agister.common.size_limits import read_limited

_MAX_REPORT = 64 * MIB


class Timing(msgspec.Struct, frozen=True):
    seconds: float
    failed: bool


def read_times(file: Path) -> dict[str, Timing]:
    try:
        return msgspec.json.decode(file.read_bytes(), type=dict[str, Timing])
    except (OSError, ValueError, msgspec.MsgspecError):
        return {}


def learn_times(file: Path, timings: Mapping[str, Timing]) -> None:
    times = read_times(file)
    for test, timing in timings.items():
        # A failure may have stopped the file early.
        least = times[test].seconds if timing.failed and test in times else 0
        times[test] = Timing(max(timing.seconds, least), timing.failed)
    with suppress(OSError, UnicodeError):
        write_atomically(file, msgspec.json.encode(times))


def timings_in(report: Path, tests: Iterable[str], root: Path) -> dict[str, Timing]:
    """Add up a JUnit report's cases for each of `tests` that it names. Raises BadValue."""
    from xml.etree import ElementTree

    try:
        top = ElementTree.fromstring(read_limited(report, _MAX_REPORT))
    except OSError as error:
        raise BadValue(f"cannot be read ({reason(error)})", "name a JUnit XML file") from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # or an unknown encoding
        raise BadValue(f"is not XML ({error})", "name a JUnit XML file") from None
    names = _TestNames(tests, root)
    found: dict[str, Timing] = {}
    for suite in top.iter():
        for case in suite.findall("testcase"):
            # Pytest gives a file that it cannot import as a `name` with no class.
            own = (case.get("file"), case.get("classname") or case.get("name"))
            if test := names.find(*own, suite.get("file"), suite.get("name")):
                was = found.get(test, Timing(0, False))
                failed = any(child.tag in ("failure", "error") for child in case)
                found[test] = Timing(was.seconds + _seconds(case.get("time")), was.failed or failed)
    return found


def _seconds(text: str | None) -> float:
    try:
        seconds = float(text or 0)
    except ValueError:
        return 0
    return seconds if 0 <= seconds < math.inf else 0


class _TestNames:
    """Finds `api/tests/test_a.py` by that path, by `tests/test_a.py` or by `tests.test_a.TestB`."""

    def __init__(self, tests: Iterable[str], root: Path) -> None:
        self._root = f"{root}/"
        self._whole: dict[str, str] = {}
        self._by_ending: dict[str, set[str]] = defaultdict(set)
        for test in tests:
            parts = (test.rpartition(".")[0] or test).split("/")
            self._whole[".".join(parts)] = test
            for start in range(1, len(parts)):
                self._by_ending[".".join(parts[start:])].add(test)

    def find(self, *names: str | None) -> str | None:
        for name in filter(None, names):
            dotted = name.removeprefix(self._root).removeprefix("./").replace("/", ".")
            while dotted:
                if dotted in self._whole:
                    return self._whole[dotted]
                if len(tests := self._by_ending.get(dotted, ())) == 1:
                    return next(iter(tests))
                dotted = dotted.rpartition(".")[0]
        return None
