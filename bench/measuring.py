"""Whole-process CPU time, wall time and peak memory of programs that are checked to have worked."""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

PROGRAMS = Path(__file__).with_name("programs")
MB = 1_000_000


class Unmeasured(Exception):
    """Something could not be set up, or did not do its work, so there is no figure."""


@dataclass(frozen=True)
class Program:
    argv: Sequence[str | Path]
    cwd: Path
    env: Mapping[str, str]
    worked: Callable[[str], bool]  # judges its stdout
    code: int = 0


@dataclass(frozen=True)
class Usage:
    cpu: float  # seconds, user and system, children included
    wall: float
    peak: float | None = None  # bytes resident in the largest process


@dataclass
class Running:
    launcher: subprocess.Popen[bytes]
    usage: Usage = Usage(0, 0)  # this and `out` are set once it has ended
    out: str = ""


@contextmanager
def running(program: Program) -> Iterator[Running]:
    """Starts the program. Leaving the block waits for its end, and checks its work."""
    with tempfile.TemporaryDirectory() as folder:
        report, out, err = (Path(folder, name) for name in ("report", "out", "err"))
        argv = [sys.executable, "-I", "-S", PROGRAMS / "launcher.py", report, *program.argv]
        with out.open("wb") as stdout, err.open("wb") as stderr:
            launcher = subprocess.Popen(
                argv,
                cwd=program.cwd,
                env=program.env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        with launcher:
            yield (run := Running(launcher))
        run.out = out.read_text()
        if launcher.returncode:
            raise _failure(program, "did not start", err.read_text())
        code, cpu, wall, peak = map(float, report.read_text().split())
        if code != program.code:
            raise _failure(program, f"exited {code:.0f}", err.read_text() or run.out)
        if not _worked(program, run.out):
            raise _failure(program, "did not do its work", run.out)
        run.usage = Usage(cpu, wall, peak)


def _worked(program: Program, out: str) -> bool:
    try:
        return program.worked(out)
    except (ValueError, LookupError, TypeError, OSError):
        return False


def _failure(program: Program, what: str, said: str) -> Unmeasured:
    return Unmeasured(f"`{shlex.join(map(str, program.argv))}` {what}: {said[-300:]}")


def once(program: Program) -> Running:
    with running(program) as run:
        return run


def side_by_side(programs: Mapping[str, Program], times: int, *, warm: bool) -> dict[str, Usage]:
    """Medians. The programs take turns, so that a busy moment falls on all of them alike."""
    rounds = [
        {name: once(program).usage for name, program in programs.items()}
        for _ in range(times + warm)
    ]
    return {name: middle([each[name] for each in rounds[warm:]]) for name in programs}


def middle(samples: Sequence[Usage]) -> Usage:
    peaks = [sample.peak for sample in samples if sample.peak is not None]
    cpu, wall = median(s.cpu for s in samples), median(s.wall for s in samples)
    return Usage(cpu, wall, median(peaks) if peaks else None)


def call(*argv: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Runs a program whose cost is of no interest."""
    try:
        done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
    except OSError as error:
        raise Unmeasured(f"cannot run {argv[0]}: {error.strerror}") from None
    if done.returncode:
        raise Unmeasured(f"`{shlex.join(map(str, argv))}` failed: {done.stderr[-300:]}")
    return done.stdout.strip()
