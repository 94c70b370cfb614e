"""Tell whether the files and documents that a remembered claim or note cites have changed."""

from pathlib import Path
from typing import Any

from agister.common.errors import AgisterError
from agister.engine.council.citations.files import current_digest
from agister.engine.workspace.workspace import Workspace
from agister.knowledge.bases import REFERENCE, opened
from agister.knowledge.memory.fold import Cited, KeptClaim, KeptNote, file_named


def staleness(workspace: Workspace, home: Path, kept: KeptClaim | KeptNote) -> dict[str, Any]:
    """Return `stale`, which is None if that cannot be told, and what has `changed`. Runs git."""
    states = {each.reference: _has_changed(workspace, home, kept, each) for each in kept.cites}
    if changed := [reference for reference, state in states.items() if state]:
        return {"stale": True, "changed": changed}
    return {"stale": None if None in states.values() else False}


def _has_changed(
    workspace: Workspace, home: Path, kept: KeptClaim | KeptNote, cited: Cited
) -> bool | None:
    try:
        if cited.kind == "file":
            return current_digest(workspace, cited.reference) != cited.digest
        if cited.reference.startswith(REFERENCE) and cited.digest:
            base, _, name = cited.reference.removeprefix(REFERENCE).partition("/")
            with opened(home) as bases:
                return [each.digest for each in bases.documents(base, name)] != [cited.digest]
        if cited.kind is None and isinstance(kept, KeptClaim):
            name = file_named(cited.reference.removeprefix(REFERENCE))
            with opened(home) as bases:
                if bases.documents(*name.partition("/")[::2]):
                    return None  # only a search showed it, so nothing tells what it held
            return _named_file_has_changed(workspace, kept, name)
    except AgisterError:
        return None
    return False


def _named_file_has_changed(workspace: Workspace, claim: KeptClaim, name: str) -> bool | None:
    """A file that was named without a quotation has no digest, so compare it with its commit."""
    if not name.isprintable() or "://" in name or ".." in name.split("/"):
        return False
    name = name.removeprefix(f"{workspace.origin.root}/")
    if name in claim.uncommitted:
        return None
    if claim.head and workspace.logical and not name.startswith("/"):
        then = workspace.objects.entries(claim.head, [name])[name]
        if then is not None:
            return then != workspace.objects.entries(workspace.logical, [name])[name]
    return None if current_digest(workspace, name) else False
