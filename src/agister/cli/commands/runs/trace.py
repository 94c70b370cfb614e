"""`agister runs trace`."""

from agister.cli.options import add_exports_flag, add_run_and_json, run_of
from agister.cli.output import print_json, print_note, print_result
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError
from agister.common.text import count
from agister.reports.otel import export
from agister.reports.otel.spans import trace_of


def add_arguments(parser: Parser) -> None:
    add_run_and_json(parser)
    add_exports_flag(parser)


def run(args: Arguments) -> None:
    run = run_of(args)
    trace, url, sent_to = trace_of(run), export.endpoint(), None
    if variable := export.turned_off_by():
        print_note(f"nothing was sent, as {variable} turns traces off")
    elif url is None:
        fix = "set OTEL_EXPORTER_OTLP_ENDPOINT to the URL of an OTLP/HTTP receiver"
        if not args.json:
            raise AgisterError("nothing was sent", fix, "pass --json to see the spans")
        print_note(f"nothing was sent; {fix}")
    else:
        export.send(trace, url)
        sent_to = export.shown(url)
    if args.json:
        about = {"run_id": run.record.run_id, "trace_id": trace.trace_id, "sent_to": sent_to}
        print_json({**about, "spans": trace.spans})
    elif sent_to:
        spans = count(len(trace.spans), "span")
        print_result(f"sent {spans} to {sent_to} as trace {trace.trace_id}")
