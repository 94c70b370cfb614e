"""What a case works with: the Agister under test, scratch homes, and the sizes to measure."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench import fixtures
from bench.measuring import Program, Unmeasured, Usage, side_by_side


@dataclass(frozen=True)
class Sizes:
    steps: tuple[int, int] = (1, 50)
    documents: tuple[int, int, int] = (250, 1_000, 4_000)
    files: tuple[int, ...] = (10_000, 100_000)
    long_runs: tuple[int, int] = (500, 5_000)
    parallel_calls: int = 64
    call_seconds: float = 2
    printed_bytes: int = 1_000_000_000
    stored_runs: int = 100_000
    silent_seconds: float = 10
    listed_runs: tuple[int, int] = (100, 100_000)
    run_events: int = 50_000
    streams: int = 100
    followed_events: int = 4_000
    forked_lines: tuple[int, ...] = (20, 300)
    try_seconds: float = 5
    passages: int = 100_000


QUICK = replace(
    Sizes((1, 3), (4, 16, 64), (200,), (1, 10), 4, 0.1, 1_000_000, 20, 0.2, (15, 30), 20, 3, 10),
    forked_lines=(20,),
    try_seconds=0,
    passages=200,
)


@dataclass(frozen=True)
class Lab:
    python: Path
    cache: Path
    scratch: Path
    quick: bool

    @property
    def sizes(self) -> Sizes:
        return QUICK if self.quick else Sizes()

    def times(self, wanted: int) -> int:
        return 1 if self.quick else wanted

    def compare(
        self, programs: Mapping[str, Program], times: int, *, warm: bool = True
    ) -> dict[str, Usage]:
        return side_by_side(programs, self.times(times), warm=warm and not self.quick)

    def user(self) -> "User":
        return User(self, Path(tempfile.mkdtemp(dir=self.scratch)))

    def repository(self, files: int = 100, lines: int = fixtures.SMALL) -> Path:
        return fixtures.repository(self.cache, files, self.user().env, lines)


@dataclass(frozen=True)
class User:
    """A scratch HOME, with an environment that holds nothing of the real one."""

    lab: Lab
    folder: Path

    @property
    def home(self) -> Path:
        return self.folder / ".agister"

    @property
    def env(self) -> dict[str, str]:
        if not (git := shutil.which("git")):
            raise Unmeasured("git is not on PATH; install it")
        return {
            "PATH": os.pathsep.join([str(Path(git).parent), "/usr/bin", "/bin"]),
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def settings(self, documents: Mapping[str, object]) -> "User":
        fixtures.write(self.home, documents)
        return self

    def agister(self, *arguments: str, worked: Callable[[str], bool], code: int = 0) -> Program:
        argv: list[str | Path] = [self.lab.python.with_name("agister"), *arguments]
        return Program(argv, self.lab.repository(), self.env, worked, code)

    def run(self, *arguments: str, worked: Callable[[Any], bool], code: int = 0) -> Program:
        """Runs the workflow `w`. `worked` judges the run's record."""

        def recorded(out: str) -> bool:
            record = self.home / "runs" / json.loads(out)["run_id"] / "record.json"
            return worked(json.loads(record.read_bytes()))

        return self.agister("run", "w", "--json", *arguments, worked=recorded, code=code)

    def no_op_run(self, steps: int) -> Program:
        self.settings({"workflows/w.yaml": fixtures.no_op_workflow(steps)})
        return self.run(worked=completed(steps))


def completed(count: int, *, reused: bool = False) -> Callable[[Any], bool]:
    """Whether a record has that many completed calls, each with its content id."""

    def judge(record: Any) -> bool:
        return len(record["calls"]) == count and all(
            call["status"] == "completed"
            and call["content"]["after"]
            and bool(call["reused_from"]) == reused
            for call in record["calls"]
        )

    return judge
