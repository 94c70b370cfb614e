"""Decide which hosts and addresses a confined program may reach."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_LOCALHOST = ("localhost", "127.0.0.1", "::1")
# "This host", and the metadata services that lie outside the link-local ranges.
_SPECIAL = [
    ip_network(each) for each in ("0.0.0.0/8", "100.100.100.200", "168.63.129.16", "fd00:ec2::/32")
]


def address_of(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(host)
        return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
    return None


def split_host(text: str) -> tuple[str, int | None]:
    """Split `host`, `host:port` or `[address]:port`, and normalise the host. Raises ValueError."""
    host, colon, port = text.rpartition(":")
    if not colon or text.endswith("]") or (":" in host and not host.endswith("]")):
        host, port = text, ""
    host = host.removeprefix("[").removesuffix("]").removesuffix(".").lower()
    if port and not 0 < int(port) < 65536:
        raise ValueError(f"{port} is not a port")
    return str(address_of(host) or host), int(port) if port else None


def is_host(host: str) -> bool:
    return "%" not in host and len(host) < 254 and bool(address_of(host) or _NAME.fullmatch(host))


def is_local(host: str) -> bool:
    """Whether a host is plainly this machine or its link, where `*` does not reach."""
    address = address_of(host)
    if address is None:
        return host == "localhost"
    if address.is_loopback or address.is_link_local or address.is_unspecified:
        return True
    return address.is_multicast or any(address in network for network in _SPECIAL)


class Domains:
    def __init__(self, entries: Sequence[str]) -> None:
        self._entries = [split_host(entry) for entry in entries]

    def allows(self, host: str, port: int) -> bool:
        """Whether a normalised host may be asked for. The three names of loopback count as one."""
        names = _LOCALHOST if host in _LOCALHOST else (host,)
        for pattern, listed_port in self._entries:
            is_wild = pattern == "*" or (pattern.startswith("*.") and host.endswith(pattern[1:]))
            if listed_port in (None, port) and (
                pattern in names or (is_wild and not is_local(host))
            ):
                return True
        return False

    def allows_address(self, address: str, port: int, own: Collection[str] = ()) -> bool:
        """Whether an allowed host may lead to this address. `own` are this machine's addresses."""
        address = str(address_of(address.partition("%")[0]))
        if is_local(address):
            return self.allows(address, port)
        return address not in own or bool({(address, port), (address, None)} & {*self._entries})

    def has_loopback(self) -> bool:
        return any(host in _LOCALHOST for host, _ in self._entries)

    def loopback_ports(self) -> list[int]:
        return sorted({port for host, port in self._entries if port and host in _LOCALHOST})

    def has_all_of_loopback(self) -> bool:
        return any(host in _LOCALHOST and port is None for host, port in self._entries)
