"""What a council may reach: its `network`, a run's changes to that, and the providers.

A request's guardrails hold each field by itself, as `network.max_bytes`, so that a resume can
change one and keep the others. With the prefix `narrowed.`, it may only narrow the council's.
"""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import structs

from agister.common.errors import AgisterError, BadValue, RunError
from agister.common.files import MIB
from agister.common.text import suggest
from agister.plan.cursor import Cursor
from agister.plan.resolved import ResolvedProcess
from agister.plan.sandbox.permissions import prevented
from agister.plan.tool_permissions import forbidden
from agister.record.council import Network
from agister.research.hosts import lists, parse_host
from agister.settings.formats import council as councils
from agister.settings.formats.service import Service

_LISTS = ("allow_domains", "allow_private")
_MAX_BYTES, _MAX_HOSTS = 100 * MIB, 200


def check_network(here: Cursor, written: councils.Network) -> None:
    for where, fault in _faults(written):
        if not here.is_lost(*where):
            here.at(*where).refuse(fault.cause, fault.fix)


def _faults(network: councils.Network) -> list[tuple[tuple[str | int, ...], BadValue]]:
    faults: list[tuple[tuple[str | int, ...], BadValue]] = []
    for name in _LISTS:
        entries = getattr(network, name) or []
        if len(entries) > _MAX_HOSTS:
            faults.append(((name,), BadValue(f"has over {_MAX_HOSTS} hosts", "list fewer")))
        for index, entry in enumerate(entries[:_MAX_HOSTS]):
            try:
                parse_host(entry, patterns=name == "allow_domains")
            except BadValue as fault:
                faults.append(((name, index), fault))
    if (network.max_bytes or 0) > _MAX_BYTES:
        faults.append((("max_bytes",), BadValue(f"is over the limit of {_MAX_BYTES}", "lower it")))
    return faults


def network_of(written: councils.Network) -> Network:
    return Network(**_stated(written))


def _stated(written: councils.Network) -> dict[str, Any]:
    return {name: value for name, value in structs.asdict(written).items() if value is not None}


def requested_network(given: Any) -> dict[str, Any]:
    """Check the `network` that a run is given, and return it as entries of its guardrails."""
    known = Network.__struct_fields__
    for name in given if isinstance(given, Mapping) else ():
        if name not in known:
            raise AgisterError(f"the guardrail network has no {name!r}", suggest(name, known))
    try:
        written = msgspec.convert(given, councils.Network)
    except msgspec.ValidationError as error:
        raise AgisterError(f"the guardrail network is not valid: {error}") from None
    if faults := _faults(written):
        where, fault = faults[0]
        raise AgisterError(f"network.{where[0]}: {fault.cause}", fault.fix)
    entries: dict[str, Any] = {}
    for name, value in _stated(written).items():
        entries |= {f"network.{name}": value, f"narrowed.network.{name}": None}
    return entries


def only_narrowing(guardrails: Mapping[str, Any]) -> dict[str, Any]:
    """Mark the checked guardrails of a caller who may not widen a council's network."""
    ours = {f"narrowed.{k}": value for k, value in guardrails.items() if k.startswith("network.")}
    return {k: value for k, value in guardrails.items() if not k.startswith("network.")} | ours


def limits_domains(guardrails: Mapping[str, Any]) -> bool:
    return any(k.endswith("network.allow_domains") and v is not None for k, v in guardrails.items())


def network_in_force(own: Network, guardrails: Mapping[str, Any]) -> Network:
    """Apply a request's guardrails to a council's network."""

    def changed(network: Network, prefix: str) -> Network:
        values = {name: guardrails.get(f"{prefix}.{name}") for name in Network.__struct_fields__}
        return structs.replace(network, **{k: v for k, v in values.items() if v is not None})

    outer = changed(own, "network")
    inner = changed(outer, "narrowed.network")
    if wider := _widening(outer, inner):
        cause = f"network.{wider} would widen the council's network"
        fixes = ("leave it out", "set it in the council's file", "use the server's own token")
        raise RunError("input", cause, *fixes, field="guardrails.network")
    return inner


def _widening(outer: Network, inner: Network) -> str | None:
    for name in _LISTS:
        allowed, subdomains = getattr(outer, name), name == "allow_domains"
        for entry in () if allowed is None else getattr(inner, name):
            if not lists(allowed, parse_host(entry), subdomains=subdomains):
                return f"{name}: {entry}"
    return f"max_bytes: {inner.max_bytes}" if inner.max_bytes > outer.max_bytes else None


def closed_network(work: ResolvedProcess, service: Service) -> str | None:
    """Say why a member's tools may not use the network at all, if they may not."""
    if "network" in forbidden(work.process, service) or "network" not in service.permissions:
        return "the service never grants network"
    return prevented(work.process, work.sandbox).get("network")


def check_providers(services: list[Cursor]) -> None:
    """Check each layer's `research`. A repository must not say where the user's keys are sent."""
    for top in services:
        here, research = top.at("research"), top.document.value.research
        if research is None:
            continue
        if any(each.layer in ("repository", "project") for each in top.document.sources):
            here.refuse("can be set only in the home's service.yaml", "move it there")
        search = research.search
        if search and search.provider == "searxng" and not search.url:
            here.at("search").refuse("SearXNG has no usual address", "give yours as url")
        _check_url(here.at("search", "url"), search.url if search else None)
        _check_url(here.at("news_url"), research.news_url)
        _check_url(here.at("market_url"), research.market_url)
        for name, agent in research.remote_agents.items():
            _check_url(here.at("remote_agents", name, "url"), agent.url)


def _check_url(here: Cursor, url: str | None) -> None:
    if url is None:
        return
    try:
        parts = urlsplit(url)
        parse_host(parts.netloc, patterns=False)
        is_plain = parts.scheme in ("http", "https") and not (parts.query or parts.fragment)
    except ValueError:
        is_plain = False
    if not is_plain:
        fix = "write it like https://example.org/path, with no login and no query"
        here.refuse("is not the URL of a service", fix)
