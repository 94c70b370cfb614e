"""The guard as a function. Nothing here opens a connection or asks a name server."""

import asyncio

import pytest

from agister.common.errors import BadValue
from agister.record.council import Network
from agister.research.guard import Guard, WebError, is_public, parse_url
from agister.research.hosts import parse_host

PUBLIC = "93.184.216.34"


def verdict(url, *addresses, **network):
    """Return the addresses or the refusal, and the names that were looked up."""
    asked = []

    async def resolve(host):
        asked.append(host.name)
        return list(addresses or [PUBLIC])

    try:
        return asyncio.run(
            Guard(Network(**network), resolve=resolve).addresses(parse_url(url))
        ), asked
    except WebError as error:
        return str(error), asked


def test_only_addresses_of_the_public_internet_are_public():
    closed = """
        127.0.0.1 127.8.9.1 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1
        169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 224.0.0.1 240.0.0.1
        255.255.255.255 :: ::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff0e::1 ::ffff:127.0.0.1
        ::ffff:a9fe:a9fe ::127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1
    """
    assert [each for each in closed.split() if is_public(each)] == []
    public = [PUBLIC, "172.32.0.1", "2606:2800:220:1::1", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"]
    assert all(map(is_public, public))


def test_a_private_address_needs_that_very_host_to_be_named():
    url, private = "http://Wiki.corp.test.:8080/a", "10.0.0.7"
    for named in (["wiki.corp.test"], ["WIKI.corp.test:8080"]):
        assert verdict(url, private, allow_private=named) == ([private], ["wiki.corp.test"])
    for named in ([], ["corp.test"], ["wiki.corp.test:80"], [private]):
        assert "allow_private does not name it" in verdict(url, private, allow_private=named)[0]
    assert "allow_private" in verdict(url, PUBLIC, private)[0]
    assert verdict("http://[0:0::1]:81/", "::1", allow_private=["[::1]:81"])[0] == ["::1"]
    named = {"allow_private": ["wiki.corp.test"], "allow_domains": ["other.test"]}
    assert "allow_domains" in verdict(url, private, **named)[0]


def test_an_odd_spelling_is_judged_by_the_address_that_it_stands_for():
    guard = Guard(Network())  # the system reads these numbers by itself
    for host in ("2130706433", "0x7f.1", "127.1", "017700000001", "[::ffff:7f00:1]"):
        with pytest.raises(WebError, match="is a loopback"):
            asyncio.run(guard.addresses(parse_url(f"http://{host}/")))


def test_a_host_outside_allow_domains_is_not_even_looked_up():
    listed = ["a.test", "*.b.test", "c.test:8443", "bücher.test", "0.0.1"]
    allowed = (
        "a.test www.a.test A.TEST. a.test:81 x.b.test c.test:8443 xn--bcher-kva.test bücher.test"
    )
    for host in allowed.split():
        assert verdict(f"https://{host}/", allow_domains=listed)[0] == [PUBLIC], host
    refused = "xa.test a.test.x.test b.test c.test x.test/a.test x.test#a.test 8.0.0.1"
    for host in refused.split():
        why, asked = verdict(f"https://{host}", allow_domains=listed)
        assert ("not in network.allow_domains" in why, asked) == (True, []), host
    assert "which has no host" in verdict("https://a.test", allow_domains=[])[0]
    assert verdict("https://a.test", allow_domains=["*"])[0] == [PUBLIC]


def test_what_is_no_plain_web_url_or_host_is_refused():
    urls = ["file:///etc/passwd", "ftp://a.test", "a.test/x", "", "http://", "http://a.test:99999"]
    urls += ["http://a.test@x.test", "http://[::1", "http://a.test/\n/x", "http://xn--.test"]
    for url in urls:
        why, asked = verdict(url)
        assert (type(why), asked) == (str, []), url
    for entry in ("https://a.test", "a.test/x", "", "a.*.test", "10.0.0.0/8", "a.test:0", "a b"):
        with pytest.raises(BadValue, match="is not a host"):
            parse_host(entry)
    with pytest.raises(BadValue, match="is not one host"):
        parse_host("*.a.test", patterns=False)
