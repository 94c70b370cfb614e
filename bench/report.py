"""Figures judged against their targets, as a Markdown table and as JSON."""

import operator
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil

from bench import peers
from bench.installing import CHECKOUT
from bench.lab import Lab
from bench.measuring import MB, Unmeasured, Usage, call

_RELATIONS = {"at most": operator.le, "under": operator.lt, "at least": operator.ge}


@dataclass(frozen=True)
class Target:
    what: str
    value: float | None  # None if it could not be measured
    relation: str
    limit: float

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "UNMEASURED"
        return "met" if _RELATIONS[self.relation](self.value, self.limit) else "MISSED"


@dataclass(frozen=True)
class Row:
    title: str
    figures: Mapping[str, Usage] = field(default_factory=dict)
    targets: Sequence[Target] = ()
    note: str = ""

    @property
    def verdict(self) -> str:
        if self.figures and not self.targets:
            return "no target"
        verdicts = {target.verdict for target in self.targets} or {"UNMEASURED"}
        return next(worst for worst in ("MISSED", "UNMEASURED", "met") if worst in verdicts)


def times(what: str, pair: Iterable[Usage], relation: str, limit: float) -> list[Target]:
    """A target that names neither CPU nor wall time has to hold for both."""
    ours, theirs = pair
    return [
        Target(f"CPU / {what}", ours.cpu / theirs.cpu, relation, limit),
        Target(f"wall / {what}", ours.wall / theirs.wall, relation, limit),
    ]


def memory(usage: Usage, relation: str, limit: float) -> Target:
    return Target("peak MB", usage.peak and usage.peak / MB, relation, limit)


def table(rows: Sequence[Row]) -> str:
    lines = ["| Case | Measured: CPU, wall, peak memory | Target | Verdict |", "|---|---|---|---|"]
    for row in rows:
        figures = [f"{name}: {_usage(usage)}" for name, usage in row.figures.items()]
        note = " ".join(row.note.replace("|", "\\|").split())
        measured = "<br>".join(filter(None, [*figures, note]))
        targets = "<br>".join(map(_target, row.targets))
        lines.append(f"| {row.title} | {measured} | {targets} | {row.verdict} |")
    return "\n".join(lines)


def _usage(usage: Usage) -> str:
    peak = "" if usage.peak is None else f", {usage.peak / MB:.0f} MB"
    return f"{usage.cpu * 1000:,.1f} ms, {usage.wall * 1000:,.1f} ms{peak}"


def _target(target: Target) -> str:
    value = "unknown" if target.value is None else f"{target.value:,.2f}"
    shown = f"**{value}**" if target.verdict == "MISSED" else value
    return f"{target.what}: {shown} ({target.relation} {target.limit:g})"


def as_json(row: Row) -> dict[str, object]:
    targets = [asdict(target) | {"verdict": target.verdict} for target in row.targets]
    return asdict(row) | {"targets": targets, "verdict": row.verdict}


def setting(lab: Lab) -> dict[str, str]:
    """The hardware and the versions."""
    version = call(lab.python.with_name("agister"), "--version", env=lab.user().env)
    with suppress(Unmeasured):  # the source may have come without its history
        version += f" at {call('git', 'describe', '--always', '--dirty', cwd=CHECKOUT)}"
    gibibytes = psutil.virtual_memory().total / 2**30
    return {
        "Hardware": f"{_processor()}, {os.cpu_count()} cores, {gibibytes:.0f} GiB",
        "System": f"{platform.system()} {platform.release()} {platform.machine()}",
        "Load before the run": f"{os.getloadavg()[0]:.2f}",
        "Versions": f"{version}, Python {platform.python_version()}, {call('git', '--version')}",
        "Peers": "none" if lab.quick else ", ".join(peers.ACPX + peers.LANGGRAPH),
    }


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or "an unknown processor"
