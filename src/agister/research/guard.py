"""Decide which URLs and addresses may be reached. Nothing here connects to one."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple, Protocol

import httpx

from agister.research.hosts import Host, lists, normal_name

_PORTS = {"http": 80, "https": 443}
_IPV6_UNICAST, _NAT64 = ip_network("2000::/3"), ip_network("64:ff9b::/96")
# Azure's metadata service, and the ranges that some releases of Python count as global.
_NOT_PUBLIC = [ip_network(each) for each in ("168.63.129.16", "192.0.0.0/24", "2001::/23")]


class WebError(Exception):
    """A request that was refused or that failed. The message says why, for a member to read."""


class Network(Protocol):
    """A council's `guardrails.network`."""

    @property
    def allow_domains(self) -> Sequence[str] | None: ...
    @property
    def allow_private(self) -> Sequence[str]: ...
    @property
    def max_bytes(self) -> int: ...


async def resolve(host: Host) -> list[str]:
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


class Guard(NamedTuple):
    network: Network
    sandbox_allows: Callable[[str, int], bool] | None = None
    trusted: Host | None = None  # a provider that the user named, which may be private
    resolve: Callable[[Host], Awaitable[list[str]]] = resolve

    def check_url(self, url: httpx.URL) -> Host:
        """Return the URL's host, if the lists allow it. No name is looked up."""
        host = host_of(url)
        allowed = self.network.allow_domains
        if allowed is not None and not lists(allowed, host, subdomains=True):
            has = ", ".join(allowed) or "no host"
            raise WebError(f"{host} is not in network.allow_domains, which has {has}")
        if self.sandbox_allows and not self.sandbox_allows(host.name, host.port or 0):
            raise WebError(f"{host} is not among the domains of the sandbox")
        return host

    async def addresses(self, url: httpx.URL) -> list[str]:
        """Look the host up once, and return the only addresses that may be connected to."""
        host = self.check_url(url)  # first, as a look-up by itself can carry data out
        try:
            addresses = await self.resolve(host)
        except (OSError, UnicodeError):
            raise WebError(f"the name {host.name} was not found") from None
        named = host == self.trusted or lists(self.network.allow_private, host, subdomains=False)
        if not named and not all(map(is_public, addresses)):
            cause = f"{host} is a loopback, private or link-local address, or leads to one"
            raise WebError(f"{cause}, and network.allow_private does not name it")
        return addresses


def parse_url(text: str) -> httpx.URL:
    """Read an http or https URL, and drop its fragment."""
    try:
        url = httpx.URL(text.strip()).copy_with(fragment=None)
        host_of(url)
    except (httpx.InvalidURL, ValueError) as error:
        raise WebError(f"that is not a URL ({error})") from None
    return url


def host_of(url: httpx.URL) -> Host:
    if url.scheme not in _PORTS or not url.host:
        raise WebError("a URL must start with http:// or https:// and a host")
    if url.userinfo:
        raise WebError("a URL must not hold a user name or a password")
    if url.port is not None and not 0 < url.port < 65536:
        raise WebError(f"{url.port} is not a port")
    return Host(normal_name(url.raw_host.decode()), url.port or _PORTS[url.scheme])


def is_public(text: str) -> bool:
    """Whether an address is on the public internet. One that wraps an IPv4 address is as that."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            address = inner
        elif address not in _IPV6_UNICAST:
            return False
    is_special = address.is_multicast or any(address in each for each in _NOT_PUBLIC)
    return address.is_global and not is_special
