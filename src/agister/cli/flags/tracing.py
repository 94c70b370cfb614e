"""The flags of `runs trace`."""

from agister.cli.flags.finding import exports_flag, one_run
from agister.cli.parser import Group


def add(runs: Group) -> None:
    about = "send a run as OpenTelemetry spans, to where OTEL_EXPORTER_OTLP_ENDPOINT says"
    trace = runs.command("trace", about, "tracing:trace")
    one_run(trace)
    exports_flag(trace)
