"""Check a `sandbox` setting, and find the one that the service and the request give every step."""

import os
import re
from pathlib import Path

from agister.common.files import MIB
from agister.plan.cursor import Cursor
from agister.plan.sandbox.rules import Stated, bytes_of, combined
from agister.settings.formats.sandbox import SandboxSettings

_HOST = r"(?i)\*|(?:(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(?::(\d{1,5}))?"
_LEAST_MEMORY = 16 * MIB


def sandbox_at(here: Cursor, stated: Stated) -> SandboxSettings | None:
    """Check the field at `here`, and add what every step has."""
    check_sandbox(here, stated)
    return combined(here.resolver.sandbox, stated)


def service_sandbox(services: list[Cursor]) -> SandboxSettings | None:
    """Combine the service's `sandbox` of every layer, so that a nearer one cannot turn it off."""
    found = None
    for top in services:
        here, stated = top.at("sandbox"), top.document.value.sandbox
        check_sandbox(here, stated)
        if found and stated is False:
            here.warn("cannot turn off the sandbox of a farther layer", "remove it")
        found = combined(found, stated)
    return found


def check_sandbox(here: Cursor, stated: Stated) -> None:
    if not isinstance(stated, SandboxSettings):
        return
    for field in ("read", "write"):
        for index, path in enumerate(getattr(stated, field)):
            if not here.is_lost(field, index):
                _check_path(here.at(field, index), path, writes=field == "write")
    for index, domain in enumerate(stated.domains):
        matched = re.fullmatch(_HOST, domain)
        if not (matched and 0 < int(matched[1] or 1) < 65536) and not here.is_lost(
            "domains", index
        ):
            fix = "write it as example.com, example.com:8443, *.example.com or *"
            here.at("domains", index).refuse(f"{domain!r} is not a host", fix)
    for index, name in enumerate(stated.env):
        if not re.fullmatch(r"[\w*]+", name) and not here.is_lost("env", index):
            fix = "give only its name, such as NPM_TOKEN or AWS_*"
            here.at("env", index).refuse("cannot name a variable", fix)
    if stated.memory is not None and (bytes_of(stated.memory) or 0) < _LEAST_MEMORY:
        message = f"{stated.memory!r} is not a size of 16M or more"
        here.at("memory").refuse(message, "write it like 512M or 4G")


def _check_path(here: Cursor, written: str, *, writes: bool) -> None:
    if not written.strip() or re.search(r"[*?\0]|\$[\w{]|^~[^/]", written):
        fix = "name one file or folder, starting at /, ~/ or the worktree's root"
        return here.refuse(f"{written!r} is not a plain path", fix)
    path = Path(os.path.normpath(Path(written).expanduser()))
    if writes and ".git" in path.parts:
        return here.refuse("is in .git, which no sandbox may write", "remove it")
    if not path.is_absolute():
        if path.parts[:1] == ("..",):
            here.refuse(f"{written!r} leads out of the worktree", "start it at / or ~/")
        return None
    path = Path(os.path.realpath(path))
    if writes and ".git" in path.parts:
        return here.refuse("leads into .git, which no sandbox may write", "remove it")
    homes = (
        Path(str(each.folder)) for each in here.resolver.settings.layers if each.name == "home"
    )
    if Path.home().resolve().is_relative_to(path):
        here.refuse(f"{written!r} would open your whole home", "name only the folders it needs")
    elif any(path.is_relative_to(home.resolve()) for home in homes):
        here.refuse(f"{written!r} is in Agister's home, which no sandbox may reach", "remove it")
    return None
