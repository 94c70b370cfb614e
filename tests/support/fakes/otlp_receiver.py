"""An OTLP/HTTP receiver on 127.0.0.1, which decodes the protobuf."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def attributes(thing):
    return {pair.key: _plain(pair.value) for pair in thing.attributes}


def _plain(value):
    held = getattr(value, value.WhichOneof("value"))
    return [_plain(item) for item in held.values] if value.HasField("array_value") else held


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url}
        self.status = 200  # None never answers
        self.posts = []  # each is (path, headers, message)
        self.closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def spans(self, post=-1):
        return list(self.posts[post][2].resource_spans[0].scope_spans[0].spans)

    def close(self):
        self.closed.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        message = ExportTraceServiceRequest.FromString(body)
        self.server.posts.append((self.path, self.headers, message))
        if self.server.status is None:
            self.server.closed.wait()
            return
        with suppress(ConnectionError):
            self.send_response(self.server.status)
            self.send_header("content-length", "0")
            self.end_headers()
