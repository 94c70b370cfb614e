"""Send a trace where the standard OTEL_* variables say. Only sending needs the `otel` extra."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from agister.common.advice import extra_advice
from agister.common.errors import AgisterError
from agister.common.secrets.redactor import Redactor
from agister.common.text import one_line
from agister.common.version import VERSION
from agister.reports.otel.spans import Trace

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan

_BATCH = 512


class NotSent(AgisterError):
    category = "failed"


def _setting(name: str) -> str:
    """Read an OTLP variable. The one for traces wins over the one for all signals."""
    names = (f"OTEL_EXPORTER_OTLP_TRACES_{name}", f"OTEL_EXPORTER_OTLP_{name}")
    return next(filter(None, (os.environ.get(each, "").strip() for each in names)), "")


def endpoint() -> str | None:
    """Return the URL to send to. There is no default: nothing goes where nobody asked."""
    if whole := os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "").strip():
        return whole
    base = _setting("ENDPOINT")
    return f"{base.rstrip('/')}/v1/traces" if base else None


def turned_off_by() -> str | None:
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return "OTEL_SDK_DISABLED"
    chosen = os.environ.get("OTEL_TRACES_EXPORTER", "").strip().lower() or "otlp"
    return None if "otlp" in map(str.strip, chosen.split(",")) else "OTEL_TRACES_EXPORTER"


def shown(url: str) -> str:
    """Return the URL without its login and query, which may hold a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def send(trace: Trace, url: str, within: float | None = None) -> None:
    """Send the trace, taking at most `within` seconds in all. Raises AgisterError."""
    _check(url)
    problems: list[str] = []
    with _logged(problems):
        try:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

            spans = list(_for_the_sdk(trace))
        except ImportError:
            fix = extra_advice("otel")
            raise AgisterError("sending traces needs the otel extra", fix) from None
        problems.clear()
        accepted = threading.Event()

        def export() -> None:
            try:
                exporter = OTLPSpanExporter(url, timeout=within)
                batches = (spans[at : at + _BATCH] for at in range(0, len(spans), _BATCH))
                if all(exporter.export(batch).name == "SUCCESS" for batch in batches):
                    accepted.set()
                exporter.shutdown()  # type: ignore[no-untyped-call]
            except Exception as error:  # a variable that the SDK cannot use
                problems.append(str(error))

        # The exporter's timeout is for each read, so a receiver that trickles could outlast it.
        sender = threading.Thread(target=export, daemon=True)
        sender.start()
        sender.join(within)
    if not accepted.is_set():
        cause = problems[0].partition(", retrying in")[0] if problems else "no answer in time"
        why = _without_secrets(cause, url)
        fix = "check the receiver and the OTEL_EXPORTER_OTLP_* variables"
        raise NotSent(f"{shown(url)} did not take the trace ({why})", fix)


def _check(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        cause = "OTEL_EXPORTER_OTLP_ENDPOINT or OTEL_EXPORTER_OTLP_TRACES_ENDPOINT is no HTTP URL"
        raise AgisterError(cause, "write it as http://HOST:4318")
    if _setting("PROTOCOL").lower() == "grpc":
        fix = "set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, and name the HTTP port"
        raise AgisterError("traces are sent over HTTP, not gRPC", fix)


def _without_secrets(cause: str, url: str) -> str:
    headers = (entry.partition("=")[2].strip() for entry in _setting("HEADERS").split(","))
    known = [urlsplit(url).query, *(repr(unquote(value))[1:-1] for value in headers)]
    return one_line(Redactor(os.environ, [k for k in known if len(k) > 3]).redact_all(cause), 300)


@contextmanager
def _logged(messages: list[str]) -> Iterator[None]:
    """Collect the exporter's log, which alone has its reasons, and keep it off stderr."""

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.name.startswith("opentelemetry.exporter"):
                messages.append(record.getMessage())

    logger = logging.getLogger("opentelemetry")
    logger.addHandler(collector := Collector())
    try:
        yield
    finally:
        logger.removeHandler(collector)
        logger.addHandler(logging.NullHandler())  # for a sender that was given up on


def _for_the_sdk(trace: Trace) -> Iterator["ReadableSpan"]:
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope
    from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

    resource, scope = Resource.create(), InstrumentationScope("agister", VERSION)
    if str(resource.attributes.get("service.name")).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "agister"}))

    def context(span_id: str, *, remote: bool = False) -> SpanContext:
        sampled = TraceFlags(TraceFlags.SAMPLED)
        return SpanContext(int(trace.trace_id, 16), int(span_id, 16), remote, sampled)

    for span in trace.spans:
        is_root = span is trace.spans[0]
        yield ReadableSpan(
            span.name,
            context(span.span_id),
            context(span.parent_id, remote=is_root) if span.parent_id else None,
            resource,
            span.attributes,
            status=Status(StatusCode.ERROR, span.error) if span.error else Status(),
            start_time=span.start_ns,
            end_time=span.end_ns,
            instrumentation_scope=scope,
        )
