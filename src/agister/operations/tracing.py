"""Send the trace of a run that has just ended, if the environment names a collector."""

import os
from pathlib import Path

from agister.common.text import one_line
from agister.record.model import Record
from agister.record.run_folder import RunFolder
from agister.record.store import Store

_TIMEOUT = 3  # seconds


def send_trace(record: Record, home: Path) -> str | None:
    """Return why the trace could not be sent. Never raise, as the run's outcome must stand."""
    if not any(os.environ.get(f"OTEL_EXPORTER_OTLP_{part}ENDPOINT") for part in ("", "TRACES_")):
        return None
    from agister.reports.otel import export
    from agister.reports.otel.spans import trace_of

    url = export.endpoint()
    if url is None or export.turned_off_by():
        return None
    try:
        run = RunFolder(record, Store(home).folder(record.run_id))
        export.send(trace_of(run, os.environ.get("TRACEPARENT", "")), url, _TIMEOUT)
    except (Exception, KeyboardInterrupt) as error:
        return one_line(str(error), 700) or "interrupted"
    return None
