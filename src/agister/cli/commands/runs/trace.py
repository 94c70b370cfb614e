"""`agister runs trace`, and the same when a run ends."""

import os
from argparse import Namespace
from pathlib import Path

from agister.cli.options import (
    add_exports_flag,
    add_run_and_json,
    run_of,
)
from agister.cli.output import command_line, print_json, print_note, print_result
from agister.cli.parser import Parser
from agister.common.errors import AgisterError
from agister.common.text import count, one_line
from agister.record.model import Record
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.otel import export
from agister.reports.otel.spans import trace_of

_SECONDS_AFTER_A_RUN = 3


def add_arguments(parser: Parser) -> None:
    add_run_and_json(parser)
    add_exports_flag(parser)


def run(args: Namespace) -> int:
    run = run_of(args)
    made, url, sent_to = trace_of(run), export.endpoint(), None
    if variable := export.turned_off_by():
        print_note(f"nothing was sent, as {variable} turns traces off")
    elif url is None:
        said = (
            "nothing was sent; set OTEL_EXPORTER_OTLP_ENDPOINT to the URL of an OTLP/HTTP receiver"
        )
        if not args.json:
            raise AgisterError(f"{said}, or pass --json to see the spans")
        print_note(said)
    else:
        export.send(made, url)
        sent_to = export.shown(url)
    if args.json:
        about = {"run_id": run.record.run_id, "trace_id": made.trace_id, "sent_to": sent_to}
        print_json({**about, "spans": made.spans})
    elif sent_to:
        print_result(f"sent {count(len(made.spans), 'span')} to {sent_to} as trace {made.trace_id}")
    return 0


def after_run(record: Record, home: Path) -> None:
    """The run's outcome stands, whatever happens here."""
    url = export.endpoint()
    if url is None or export.turned_off_by():
        return
    try:
        run = RunFolder(record, Store(home).folder(record.run_id))
        export.send(trace_of(run, os.environ.get("TRACEPARENT", "")), url, _SECONDS_AFTER_A_RUN)
    except (Exception, KeyboardInterrupt) as error:
        again = command_line(home, "runs", "trace", record.run_id)
        why = one_line(str(error), 700) or "interrupted"
        print_note(f"warning: the trace was not sent: {why}. To try again: {again}")
