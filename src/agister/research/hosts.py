"""Lists of hosts: `name`, `*.name` or `*`, each with or without a port, or an IP address."""

import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple

from agister.common.errors import BadValue

_NAME = r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*"
_ENTRY = re.compile(r"(?:\[(?P<address>.+)\]|(?P<name>[^:]+))(?::(?P<port>[0-9]{1,5}))?")


class Host(NamedTuple):
    name: str
    port: int | None = None  # None is every port

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name

    def covers(self, other: "Host", *, subdomains: bool) -> bool:
        """Whether all that `other` stands for is within this entry."""
        if self.port not in (None, other.port):
            return False
        if self.name == other.name:
            return True
        if not subdomains:
            return False
        if self.name == "*":
            return True
        is_address = self.name.rpartition(".")[2].isdigit()
        return not is_address and other.name.endswith(f".{self.name.removeprefix('*.')}")


def normal_name(name: str) -> str:
    """Give each spelling of a name or an address one form."""
    name = name.lower().removesuffix(".")
    with suppress(ValueError):
        return str(ip_address(name))
    return name


def parse_host(entry: str, *, patterns: bool = True) -> Host:
    """Read one entry of a list. Raises BadValue."""
    text = entry.strip()
    with suppress(ValueError):
        return Host(str(ip_address(text)))
    if found := _ENTRY.fullmatch(text):
        port = int(found["port"]) if found["port"] else None
        with suppress(ValueError):
            name = str(ip_address(found["address"])) if found["address"] else _name(found["name"])
            if (patterns or "*" not in name) and (port is None or 0 < port < 65536):
                return Host(name, port)
    example = "example.org, *.example.org or localhost:8080" if patterns else "localhost:8080"
    fix = f"write a name or an address with no scheme or path, as in {example}"
    raise BadValue(f"{entry!r} is not {'a host' if patterns else 'one host'}", fix)


def _name(text: str) -> str:
    name = normal_name(text)
    wild = "*." if name.startswith("*.") else ""
    name = name.removeprefix(wild)
    if not name.isascii():
        import httpx

        with suppress(httpx.InvalidURL):  # as a request will spell it
            name = httpx.URL(scheme="http", host=name).raw_host.decode()
    if wild + name != "*" and not re.fullmatch(_NAME, name):
        raise ValueError(text)
    return wild + name


def lists(entries: Sequence[str], host: Host, *, subdomains: bool) -> bool:
    return any(parse_host(entry).covers(host, subdomains=subdomains) for entry in entries)
