"""Note which tests reach which lines, in any process. It is copied into the project's Python.

A line leaves a file in a folder, which the pytest hook reads and empties after each test.
"""

import json
import os
import sys
from contextlib import suppress

_FOLDER = f"{sys.prefix}/reached"
_noted: set[int] = set()


def reached(number: int) -> None:
    if number not in _noted:
        _noted.add(number)
        with suppress(OSError):  # as in a sandbox
            os.close(os.open(f"{_FOLDER}/{number}", os.O_CREAT))


def pytest_runtest_logreport(report) -> None:
    numbers = os.listdir(_FOLDER)  # noqa: PTH208
    for number in numbers:
        os.unlink(f"{_FOLDER}/{number}")  # noqa: PTH108
    _noted.clear()
    row = [report.nodeid, report.outcome, report.duration, [*map(int, numbers)]]
    with open(f"{sys.prefix}/results.jsonl", "a") as results:  # noqa: PTH123
        results.write(f"{json.dumps(row)}\n")
