"""A web of the tests' own, on 127.0.0.1: pages, documents, and the providers' APIs.

with MockWeb() as web:
    url = web.page("/queues", "Queues", "One queue handled 4,200 jobs a minute.")
    seat(box, scenes, mode="research", guardrails={"network": web.network})
    write(box.home, {"service.yaml": {"research": web.providers()}})
"""

import json
import threading
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit


class Asked(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict  # by lower-case name
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        web, parts = self.server.web, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        asked = Asked(
            self.command, unquote(parts.path), dict(parse_qsl(parts.query)), headers, body
        )
        web.requests.append(asked)
        status, headers, content = web.routes.get(asked.path, lambda _: (404, {}, b""))(asked)
        self.send_response(status)
        if isinstance(content, bytes):
            headers, content = {"Content-Length": len(content)} | headers, [content]
        for name, value in headers.items():
            self.send_header(name, value)
        try:
            self.end_headers()
            for chunk in content:
                self.wfile.write(chunk)
        except OSError:  # the client has had enough
            pass

    do_POST = do_GET

    def log_message(self, *args):
        pass


class MockWeb:
    def __init__(self, tls=None):
        self.routes = {}  # by path: a function from `Asked` to status, headers, and bytes or chunks
        self.requests = []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.web = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http{'s' if tls else ''}://{self.host}"
        # A council with this reaches the mock, and nothing else.
        self.network = {"allow_domains": [self.host], "allow_private": [self.host]}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def hits(self, path):
        return sum(asked.path == path for asked in self.requests)

    def serve(self, path, content, media_type="text/plain", status=200, headers=None):
        """Serve text, bytes or a JSON value at a path, and return its URL."""
        if isinstance(content, dict | list):
            content, media_type = json.dumps(content), "application/json"
        body = content.encode() if isinstance(content, str) else content
        sent = ({"Content-Type": media_type} if media_type else {}) | (headers or {})
        self.routes[path] = lambda _: (status, sent, body)
        return self.url + path

    def page(self, path, title, *paragraphs):
        """Serve HTML. Reading it loads trafilatura, so use `serve` where plain text will do."""
        return self.serve(path, html(title, *paragraphs), "text/html; charset=utf-8")

    def redirect(self, path, to, status=302):
        return self.serve(path, "", status=status, headers={"Location": to})

    def providers(self, search="searxng"):
        """Return the service's `research`, with every provider pointed at this mock."""
        return {
            "search": {"provider": search, "url": f"{self.url}/{search}"},
            "news_url": f"{self.url}/news",
            "market_url": f"{self.url}/chart",
        }

    def search_results(self, *results):
        """Have each provider answer any search with these (title, url, snippet)."""
        plain = [{"title": t, "url": url, "content": text} for t, url, text in results]
        brave = [{"title": t, "url": url, "description": text} for t, url, text in results]
        self.serve("/searxng/search", {"results": plain})
        self.serve("/tavily/search", {"results": plain})
        self.serve("/brave/res/v1/web/search", {"type": "search", "web": {"results": brave}})

    def news(self, *articles):
        """Answer any search for news with these (title, url, outlet)."""
        return self.serve("/news", rss("News", *articles), "application/xml")

    def quote(self, symbol, *closes, currency="USD"):
        """Give a symbol these daily closes, from 5 January 2026. The last is its price."""
        times = [1767623400 + 86400 * day for day in range(len(closes))]
        meta = {"symbol": symbol, "currency": currency, "gmtoffset": -18000}
        meta |= {"regularMarketPrice": closes[-1], "regularMarketTime": times[-1]}
        result = {"meta": meta, "timestamp": times, "indicators": {"quote": [{"close": closes}]}}
        return self.serve(f"/chart/{symbol}", {"chart": {"result": [result], "error": None}})


def html(title, *paragraphs):
    body = "".join(f"<p>{escape(text)}</p>" for text in paragraphs)
    return (
        f"<!doctype html><html><head><title>{escape(title)}</title><script>track()</script></head>"
        f'<body><nav><a href="/">Home</a></nav><article>{body}</article></body></html>'
    )


def rss(title, *articles):
    items = "".join(
        f"<item><title>{escape(headline)}</title><link>{escape(url)}</link>"
        f'<source url="http://outlet.invalid">{escape(outlet)}</source>'
        "<pubDate>Mon, 05 Jan 2026 10:30:00 +0100</pubDate></item>"
        for headline, url, outlet in articles
    )
    return f'<rss version="2.0"><channel><title>{escape(title)}</title>{items}</channel></rss>'


def pdf(*pages):
    """Return a PDF with one line of Latin-1 text on each page."""
    kids = " ".join(f"{4 + 2 * at} 0 R" for at in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for text in pages:
        drawn = f"BT /F1 10 Tf 20 700 Td <{text.encode('latin-1').hex()}> Tj ET"
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream",
        ]
    file, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{each}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{len(file)}\n%%EOF\n"
    return f"{file}xref\n0 {size}\n{table}{trailer}".encode()
