"""The user's own proxy, through which the sandbox's proxy goes out."""

import base64
from collections.abc import Mapping
from ipaddress import ip_network
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from agister.supervisor.sandbox.domains import address_of, is_local, split_host


class Upstream(NamedTuple):
    host: str
    port: int
    is_tls: bool
    headers: list[tuple[bytes, bytes]]  # its login


def upstream_for(env: Mapping[str, str], scheme: str, host: str, port: int) -> Upstream | None:
    """Return the proxy that `env` names for a request. Raises ValueError if it is of no use."""
    url = _variable(env, f"{scheme}_proxy") or _variable(env, "all_proxy")
    exceptions = _variable(env, "no_proxy").replace(",", " ").split()
    if not url or is_local(host) or any(_covers(each, host, port) for each in exceptions):
        return None
    parts = urlsplit(url if "://" in url else f"http://{url}")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"{scheme.upper()}_PROXY must name an http:// or https:// proxy")
    headers = []
    if parts.username is not None:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}".encode()
        headers.append((b"Proxy-Authorization", b"Basic " + base64.b64encode(login)))
    is_tls = parts.scheme == "https"
    return Upstream(parts.hostname, parts.port or (443 if is_tls else 80), is_tls, headers)


def _variable(env: Mapping[str, str], name: str) -> str:
    return env.get(name) or env.get(name.upper(), "")


def _covers(exception: str, host: str, port: int) -> bool:
    try:
        if "/" in exception:
            address = address_of(host)
            return address is not None and address in ip_network(exception, strict=False)
        name, listed_port = split_host(exception.removeprefix("*.").removeprefix("."))
    except ValueError:
        return False
    return listed_port in (None, port) and (name in ("*", host) or host.endswith(f".{name}"))
