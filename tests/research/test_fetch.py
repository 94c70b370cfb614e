"""Fetching from mocks on 127.0.0.1: the guard at work, the limits, and each type of document."""

import asyncio
import gzip
import hashlib
import ssl
import subprocess
import sys
from itertools import repeat

import psutil
import pytest

from agister.common.errors import AgisterError, BadValue
from agister.record.council import Network
from agister.research.client import request
from agister.research.extract import HTML, PDF, extract
from agister.research.fetch import fetch
from agister.research.guard import Guard, WebError, parse_url
from agister.research.reader import read_document
from support.mock_web import MockWeb, pdf, rss


def got(web, url, **network):
    return asyncio.run(fetch(Guard(Network(**web.network | network)), url))[0]


def refusal(web, url, **network):
    with pytest.raises(WebError) as caught:
        got(web, url, **network)
    return str(caught.value)


def test_each_redirect_is_guarded_and_no_proxy_is_used(web, monkeypatch):
    with MockWeb() as other:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        away = web.redirect("/a", web.redirect("/b", other.serve("/secret", "Secret.")))
        assert f"{other.host} is not in network.allow_domains" in refusal(web, away)
        assert f"{other.host} is a loopback" in refusal(web, away, allow_domains=["127.0.0.1"])
        here = web.serve("/here", "Here.")
        assert got(web, web.redirect("/moved", "/here#part", 301)).reference == here
        assert other.requests == []
    assert "must start with http" in refusal(web, web.redirect("/file", "file:///nothing"))
    assert "not a URL" in refusal(web, web.redirect("/odd", "http://127.0.0.1:port/"))
    assert "more than 5 times" in refusal(web, web.redirect("/loop", "/loop"))
    assert "answered 404 Not Found" in refusal(web, f"{web.url}/none")
    assert "connection to 127.0.0.1 failed" in refusal(web, dropped(web))


def dropped(web):
    web.routes["/cut"] = lambda _: (200, {"Content-Length": 99, "Content-Type": "text/plain"}, b"A")
    return f"{web.url}/cut"


def test_the_address_that_was_checked_is_the_one_connected_to(web):
    asked = []

    async def resolve(host):
        asked.append(host.name)
        return ["127.0.0.1"]

    web.serve("/a", "Pinned.")
    url = f"http://localhost:{web.port}/a"
    guard = Guard(Network(allow_private=["localhost"]), resolve=resolve)
    events = []

    async def watched():
        loop = asyncio.get_running_loop()
        real = loop.getaddrinfo

        async def getaddrinfo(host, *args, **options):
            events.append(host)
            return await real(host, *args, **options)

        loop.getaddrinfo = getaddrinfo
        return await fetch(guard, url)

    assert asyncio.run(watched())[0].text == "Pinned."
    assert asked == ["localhost"]
    assert not {"localhost", b"localhost"} & {*events}
    assert web.requests[0].headers["host"] == f"localhost:{web.port}"


@pytest.mark.slow
def test_a_certificate_must_fit_the_name_and_not_the_address(tmp_path, monkeypatch):
    key, cert = tmp_path / "key.pem", tmp_path / "cert.pem"
    write_certificate(key, cert, "localhost")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)
    program = (
        "import asyncio, sys\n"
        "from agister.record.council import Network\n"
        "from agister.research.fetch import fetch\n"
        "from agister.research.guard import Guard, WebError\n"
        "async def resolve(host): return ['127.0.0.1']\n"
        "guard = Guard(Network(allow_private=['localhost', '127.0.0.1']), resolve=resolve)\n"
        "for url in sys.argv[1:]:\n"
        "    try: print(asyncio.run(fetch(guard, url))[0].text)\n"
        "    except WebError as error: print(error)\n"
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(cert))
    with MockWeb(tls) as web:
        urls = [f"https://localhost:{web.port}/a", web.serve("/a", "Safe.")]
        printed = subprocess.check_output([sys.executable, "-c", program, *urls], text=True)
    by_name, by_address = printed.splitlines()
    assert by_name == "Safe."
    assert "CERTIFICATE_VERIFY_FAILED" in by_address


def write_certificate(key_path, path, name):
    from datetime import UTC, datetime, timedelta

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    dates = now - timedelta(days=1), now + timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, *dates)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(forms.Encoding.PEM))
    plain = forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption()
    key_path.write_bytes(key.private_bytes(*plain))


def test_the_limits_on_size_type_and_time_hold(web):
    packed = {"Content-Encoding": "gzip"}
    fits = web.serve("/fits", gzip.compress(b"a" * 5000), headers=packed)
    assert got(web, fits, max_bytes=5000).digest.endswith(hashlib.sha256(b"a" * 5000).hexdigest())
    text = {"Content-Type": "text/plain"}
    web.routes["/endless"] = lambda _: (200, text, repeat(b"a" * 4096))
    for url in (fits, web.serve("/plain", "a" * 5000), f"{web.url}/endless"):
        assert "over network.max_bytes, which is 4999" in refusal(web, url, max_bytes=4999)
    cut = web.serve("/cut", gzip.compress(b"a" * 5000)[:-9], headers=packed)
    assert "is damaged" in refusal(web, cut)
    assert "not asked for" in refusal(
        web, web.serve("/br", "a", headers={"Content-Encoding": "br"})
    )
    web.routes["/film"] = lambda _: (200, {"Content-Type": "video/mp4"}, repeat(b"a" * 4096))
    assert "the type 'video/mp4'" in refusal(web, f"{web.url}/film")
    assert "no known type" in refusal(web, web.serve("/a.zip", "PK", "application/octet-stream"))
    assert "has no text" in refusal(web, web.serve("/empty", " \n"))

    def drip():
        while not web.closing.wait(0.01):
            yield b"a"

    web.routes["/drip"] = lambda _: (200, text, drip())
    with pytest.raises(WebError, match=r"within 0\.1 s"):
        asyncio.run(
            request(Guard(Network(**web.network)), parse_url(f"{web.url}/drip"), seconds=0.1)
        )


def test_text_arrives_the_same_however_it_was_encoded(web):
    rows = "city,n\r\nKöln,3\r\n"
    for data, media_type in [
        (rows.encode("utf-8-sig"), "text/csv"),
        (rows.encode("utf-8-sig"), "Text/CSV; charset=UTF-8"),
        (rows.encode("latin-1"), 'text/csv; charset="iso-8859-1"'),
        (rows.encode("utf-16"), "application/octet-stream"),
        (rows.encode(), "text/csv; charset=nonsense"),
        (rows.encode(), None),
    ]:
        read = got(web, web.serve("/towns.csv", data, media_type))
        assert read[1:4] == ("table", "towns.csv", "city,n\nKöln,3\n"), media_type
    assert "is not UTF-8" in refusal(web, web.serve("/a.csv", rows.encode("latin-1"), "text/csv"))


@pytest.mark.slow
def test_a_page_keeps_its_meaning_and_its_allowed_links(web):
    page = """<html><head><meta charset="iso-8859-1"><title> Caf\xe9\n prices </title>
        <script>steal()</script></head><body><nav><a href="/menu">Menu</a></nav><article>
        <p>We sold 10<sup>6</sup> cups<sup>[1]</sup> at <del><s></s>4</del> 3 euros.</p>
        <table><tr><th>Year</th><th>Cups</th></tr><tr><td>2024</td><td>1<br>2</td></tr></table>
        <section id="menus"><h3>Test 7</h3><ul><li><p>Soup
        first</p></li></ul><pre>if a:\n  b()</pre></section>
        <p><a href="data/all.csv">The data</a> <a href="http://other.invalid/">Away</a>
        <a href="#top">Top</a> <a href="javascript:x()">Run</a></p></article></body></html>"""
    url = web.serve("/r/page", page.encode("latin-1"), "text/html")
    read, links = asyncio.run(fetch(Guard(Network(**web.network)), url))
    assert (read.kind, read.title) == ("page", "Café prices")
    assert "We sold 10^6 cups[1] at [struck out: 4] 3 euros." in read.text
    assert "Year | Cups\n2024 | 1 2" in read.text
    assert "\nTest 7\n- Soup first\nif a:\n  b()\n" in read.text
    assert not any(word in read.text for word in ("steal", "Menu"))
    assert links == [{"label": "The data", "url": f"{web.url}/r/data/all.csv"}]
    assert extract(b"<script>steal()</script>10<sup>6</sup> cups", HTML).text == "10^6 cups"
    for depth in (200, 300):  # tags that are never closed, after more flaws than the parser lists
        text = extract(b"<html><body>" + b"</i>" * 150 + b"<div>Tea" * depth + b"End", HTML).text
        assert ("End" in text, "Only the start" in text) == (depth == 200, depth == 300)
    feed = rss("Wire", ("Q&A <live>", "http://a.invalid/1", "Daily"))
    read = got(web, web.serve("/feed", feed, "text/xml"))
    assert read[1:4] == (
        "feed",
        "Wire",
        "Q&A <live>\nhttp://a.invalid/1\nDaily\n2026-01-05T09:30:00Z",
    )
    grows = '<?xml version="1.0"?>\n<!DOCTYPE r [\n<!ENTITY a "grown">\n]>\n' + feed.replace(
        "Q", "&a;"
    )
    assert "grown" not in got(web, web.serve("/grows", grows, "text/xml")).text


@pytest.mark.slow
def test_a_pdf_is_read_by_a_child_that_is_ended_at_the_limit(web):
    read = got(web, web.serve("/download", pdf("Page one, é.", "Page two."), None))
    assert (read.kind, read.text) == ("pdf", "Page one, é.\n\nPage two.")
    assert "cannot be read as application/pdf" in refusal(web, web.serve("/b", b"%PDF-1.4", PDF))
    with pytest.raises(BadValue, match="no text, such as a scan"):
        extract(pdf(" "), PDF)
    before = set(psutil.Process().children())
    with pytest.raises(BadValue, match="could not be read within"):
        asyncio.run(read_document(pdf("Slow."), PDF, None, seconds=0.001))
    assert set(psutil.Process().children()) <= before


def test_without_the_extra_text_is_read_and_the_rest_says_how_to_get_it(monkeypatch):
    for name in ("trafilatura", "pypdf", "feedparser"):
        monkeypatch.setitem(sys.modules, name, None)
    assert extract(b"# Plain", "text/markdown").text == "# Plain"
    for media_type in (HTML, PDF, "text/xml"):
        with pytest.raises(AgisterError, match=r'needs the package .* install "\.\[research\]"'):
            extract(b"<p>a</p>", media_type)
