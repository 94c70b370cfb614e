"""What bubblewrap adds to a program."""

from collections.abc import Iterator

from bench.lab import Lab
from bench.measuring import PROGRAMS, Program
from bench.report import Row, Target


def overhead(lab: Lab) -> Iterator[Row]:
    count = lab.times(50)

    def starting(mode: str, code: int) -> Program:
        argv = [str(each) for each in (lab.python, PROGRAMS / "confined.py", mode, count)]
        return Program(
            argv, lab.repository(), lab.user().env, lambda out: out == f"{code}\n" * count
        )

    used = lab.compare({"in a sandbox": starting("sandbox", 1), "bare": starting("bare", 0)}, 5)
    confined, bare = used.values()
    added = {"CPU": confined.cpu - bare.cpu, "wall": confined.wall - bare.wall}
    targets = [
        Target(f"ms of {name} added to each", seconds * 1000 / count, "at most", 30)
        for name, seconds in added.items()
    ]
    yield Row(f"{count} programs without network", used, targets)
