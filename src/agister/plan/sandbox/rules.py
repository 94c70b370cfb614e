"""Combine `sandbox` settings. Lists add up and the lower limit holds, so none undoes another."""

import re

from msgspec import convert, to_builtins

from agister.record.model import SandboxRules
from agister.record.request import Request
from agister.settings.formats.sandbox import SandboxSettings

Stated = bool | SandboxSettings | None

_SIZE = re.compile(r"(?i)(\d{1,15}(?:\.\d{1,6})?) ?(?:([KMGT])i?)?B?")


def bytes_of(size: str) -> int | None:
    """Read a size such as 512M or 2GiB. Every unit is a power of 1024."""
    if not (matched := _SIZE.fullmatch(size)):
        return None
    return int(float(matched[1]) * 1024 ** " KMGT".index((matched[2] or " ").upper()))


def combined(*stated: Stated) -> SandboxSettings | None:
    """Return the sandbox that these make together, or None if none turns one on."""
    if not any(stated):
        return None
    maps = [each for each in stated if isinstance(each, SandboxSettings)]

    def joined(field: str) -> list[str]:
        return list(dict.fromkeys(item for each in maps for item in getattr(each, field)))

    sizes = [each.memory for each in maps if each.memory]
    return SandboxSettings(
        read=joined("read"),
        write=joined("write"),
        domains=joined("domains"),
        env=joined("env"),
        memory=min(sizes, key=lambda size: bytes_of(size) or 0, default=None),
        pids=min((each.pids for each in maps if each.pids), default=None),
    )


def requested(request: Request) -> Stated:
    """Return the sandbox that a request gives every step."""
    stated = request.sandbox_settings
    return convert(stated, SandboxSettings) if stated else request.sandbox


def rules_of(sandbox: SandboxSettings | None) -> SandboxRules | None:
    """Return the form in which plans, records and reuse keys hold a sandbox."""
    if sandbox is None:
        return None
    return SandboxRules(**to_builtins(sandbox) | {"memory": bytes_of(sandbox.memory or "")})
