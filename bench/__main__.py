"""Runs the cases, prints the table, and exits 1 unless every target was measured and met."""

import argparse
import fcntl
import json
import sys
import tempfile
import time
from pathlib import Path

from bench import report
from bench.cases import CASES
from bench.installing import CHECKOUT, install_agister
from bench.lab import Lab
from bench.measuring import Unmeasured
from bench.report import Row


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of: {', '.join(CASES)}")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="only try the harness: tiny sizes, no peers, and this interpreter's Agister",
    )
    parser.add_argument(
        "--cache",
        type=Path,
        default=CHECKOUT / ".cache/bench",
        metavar="DIR",
        help="where installs, fixtures and results.json go (default: .cache/bench)",
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"there is no case {unknown[0]!r}; choose from {', '.join(CASES)}")
    return arguments


def measure(name: str, lab: Lab) -> list[Row]:
    began = time.monotonic()
    rows: list[Row] = []
    try:
        for row in CASES[name](lab):
            rows.append(row)
    except Unmeasured as error:
        rows.append(Row(name, note=str(error)))
    verdicts = ", ".join(row.verdict for row in rows)
    print(f"{name}: {verdicts} ({time.monotonic() - began:.0f} s)", file=sys.stderr)
    return rows


def benchmark(names: list[str], lab: Lab) -> int:
    setting = report.setting(lab)
    cases = {name: measure(name, lab) for name in names}
    rows = [row for case in cases.values() for row in case]
    print(report.table(rows), "", *(f"- {k}: {v}" for k, v in setting.items()), sep="\n")
    results = {
        "quick": lab.quick,
        "setting": setting,
        "cases": {name: [report.as_json(row) for row in case] for name, case in cases.items()},
    }
    (lab.cache / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    return int(any(row.verdict in ("MISSED", "UNMEASURED") for row in rows))


def main() -> int:
    arguments = parse()
    cache = arguments.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    # Scratch is in the cache, since /tmp may be in memory, where a sync costs nothing.
    with (cache / "lock").open("w") as lock, tempfile.TemporaryDirectory(dir=cache) as scratch:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"another benchmark is using {cache}; wait for it, or give another --cache")
        try:
            python = Path(sys.executable) if arguments.quick else install_agister(cache)
            lab = Lab(python, cache, Path(scratch), arguments.quick)
            return benchmark(arguments.cases or list(CASES), lab)
        except Unmeasured as error:
            sys.exit(f"nothing was measured: {error}")


if __name__ == "__main__":
    sys.exit(main())
