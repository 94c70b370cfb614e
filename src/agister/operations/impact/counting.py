"""Tell whether the runners found no test to run, as when a filter leaves out the picked ones."""

import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_HAS_A_TEST = re.compile(rb'<testcase|"numTotalTests":[1-9]')
# These write no report unless their own output is given up, so their last lines are read.
PRINTED_COUNTS = {
    "unittest": rb"(?m)^Ran (\d+) tests? in ",
    "mocha": rb"(?m)^ +(\d+) passing \(",
    "cargo": rb"(?m)^test result: \w+\. (\d+) passed",
}
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_DRAIN_SECONDS = 2  # a server that the tests left running may hold the pipe open


@contextmanager
def copied(descriptor: int, copy: Path) -> Iterator[int]:
    """Yield a descriptor whose bytes go both to `descriptor` and to a file."""
    reading, writing = os.pipe()

    def pass_on() -> None:
        with os.fdopen(reading, "rb", buffering=0) as pipe, copy.open("wb", buffering=0) as file:
            while chunk := pipe.read(65536):
                file.write(chunk)
                with suppress(OSError):  # the reader has gone, and the tests go on
                    while chunk:
                        chunk = chunk[os.write(descriptor, chunk) :]

    thread = threading.Thread(target=pass_on, daemon=True)
    thread.start()
    try:
        yield writing
    finally:
        os.close(writing)
        thread.join(_DRAIN_SECONDS)


def ran_no_test(scratch: Path, runners: Sequence[str]) -> bool:
    """Each kind of runner must say so, by its `junit.*` report or its `printed.*` output."""
    reports = [path.read_bytes() for path in scratch.glob("junit.*") if path.is_file()]
    printed = _COLOUR.sub(b"", b"\n".join(map(Path.read_bytes, scratch.glob("printed.*"))))

    def found_none(runner: str) -> bool:
        if runner not in PRINTED_COUNTS:
            return runner != "go" and bool(reports)
        return {*re.findall(PRINTED_COUNTS[runner], printed)} == {b"0"}

    is_said = all(map(found_none, runners)) if runners else bool(reports)
    return is_said and not any(map(_HAS_A_TEST.search, reports))
