"""`agister runs export`."""

import signal
from argparse import Namespace
from pathlib import Path

from agister.cli.output import emit
from agister.common.errors import EXIT_CODES
from agister.common.home import find_home
from agister.evidence.export import export_runs
from agister.record.store import Store

_STOPS = (signal.SIGINT, signal.SIGTERM)


def export(args: Namespace) -> int:
    received: list[int] = []
    for number in _STOPS:
        signal.signal(number, lambda number, frame: received.append(number))

    def checkpoint() -> None:
        if received:
            raise KeyboardInterrupt

    outcomes = set()
    to = Path(args.to) if args.to else None
    for done in export_runs(Store(find_home(args.home)), args.runs, to, checkpoint):
        emit(f"{done.run_id}  {done.outcome}  {done.detail}")
        outcomes.add(done.outcome)
    status = (
        "failed" if "FAILED" in outcomes else "refused" if "REFUSED" in outcomes else "completed"
    )
    return EXIT_CODES[status]
