"""Runs a command, and writes what it and the children it waited for used to a file.

A child's peak of memory starts from its parent's, so the parent has to be this small.
"""

import os
import sys
import time

report, *argv = sys.argv[1:]
began = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(argv[0], argv, os.environ), 0)
wall = time.perf_counter() - began
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(report, "w") as file:  # noqa: PTH123 (pathlib would raise that floor)
    print(os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime, wall, peak, file=file)
