"""Say why an attempt could have found its answer, though it has no history to look in."""

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agister.common.text import listing
from agister.engine.isolation.python_imports import origin_of
from agister.engine.project import project_for
from agister.experiments.checkout.confinement import Confinement
from agister.plan.model import Plan
from agister.plan.resolver import Resolver
from agister.plan.sandbox.rules import combined, requested
from agister.record.request import Request
from agister.settings.formats.sandbox import SandboxSettings

# In a sandbox, these still have all their sessions: the user's own, and other attempts'.
_SHARE_SESSIONS = {"opencode", "gemini", "vibe"}


def within_reach(confinement: Confinement, request: Request) -> str | None:
    """Return the reasons, or None if a sandbox hides the answer.

    `request` is from `Confinement.applied`, and its checkout must exist.
    """
    project = project_for(request, confinement.home)
    resolver = Resolver(
        project.settings, request.agents, models=request.models, sandbox=requested(request)
    )
    if resolver.sandbox is None:
        trouble = confinement.trouble
        return f"no sandbox works here: {trouble[0]}" if trouble else "the sandbox is turned off"
    plan, _ = resolver.workflow(request.workflow)
    sandbox = combined(resolver.sandbox, *(plan.sandboxes() if plan else ()))
    assert sandbox
    sources = [Path(each) for each in confinement.apart.checkouts]
    reasons = [*_opened(sandbox, confinement), *_installed(sources)]
    if plan:
        reasons += _of_agents(plan)
    return "; ".join(dict.fromkeys(reasons)) or None


def _opened(sandbox: SandboxSettings, confinement: Confinement) -> Iterator[str]:
    if sandbox.domains:
        yield f"the sandbox lets it reach {listing(sandbox.domains, 5)}"
    apart = confinement.apart
    for written in sandbox.read:
        if written.startswith(("/", "~")):
            path = Path(written).expanduser().resolve()
            if any(map(path.is_relative_to, [*apart.checkouts, *apart.hidden])):
                yield f"the sandbox lets it read {written}"
    for written in sandbox.write:
        if written.startswith(("/", "~")):
            yield f"every attempt may write and read {written}"


def _of_agents(plan: Plan) -> Iterator[str]:
    for call in plan.calls():
        for binding in call.bindings:
            if (adapter := binding.profile.mapping.adapter) in _SHARE_SESSIONS:
                yield f"{adapter} can read its other sessions, those of other attempts included"
            for server in binding.servers:
                if server.transport != "stdio":
                    yield f"the MCP server {server.name} runs outside the sandbox"


def _installed(sources: list[Path]) -> Iterator[str]:
    """Find today's code in what a sandbox must show: Agister itself, and the Pythons on PATH."""
    own = Path(__file__).resolve().parents[2]
    projects = set(filter(None, map(_project_name, sources)))
    is_the_project = "agister" in projects or any(map(own.is_relative_to, sources))
    if "site-packages" not in own.parts and is_the_project:
        yield f"Agister itself runs from {own}, which a sandbox must show"
    prefixes = [Path(sys.prefix), *(Path(each).parent for each in os.get_exec_path() if each)]
    for prefix in dict.fromkeys(prefixes):
        for metadata in prefix.glob("lib/python3*/*-packages/*.dist-info"):
            source, is_editable = origin_of(metadata)
            is_copy = source and any(map(source.resolve().is_relative_to, sources))
            is_release = _normal(metadata.name.partition("-")[0]) in projects
            if (is_copy or is_release) and not is_editable:
                yield f"a copy of the project is installed in {metadata.parent}"
            elif is_release and source and not (is_copy or source.is_relative_to(Path.home())):
                yield f"the project is installed from another clone, {source}"


def _project_name(root: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return _normal(tomllib.loads((root / "pyproject.toml").read_text())["project"]["name"])
    return None


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
