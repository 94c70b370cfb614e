"""A filter from what a caller typed, on the command line or elsewhere."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from agister.common.durations import parse_duration
from agister.common.errors import AgisterError
from agister.common.text import shorten, suggest
from agister.record.index.entries import STATUSES, Filter


def make_filter(
    *,
    workflows: Sequence[str] = (),
    agents: Sequence[str] = (),
    statuses: Sequence[str] = (),
    repository: str | None = None,
    since: str | None = None,
    tags: Sequence[str] = (),
    metadata: Mapping[str, str] | None = None,
    search: str | None = None,
    providers: Sequence[str] = (),
    models: Sequence[str] = (),
    protocol_adapters: Sequence[str] = (),
    capabilities: Sequence[str] = (),
    raw_output: bool = False,
) -> Filter:
    for status in statuses:
        if status not in STATUSES:
            raise AgisterError(
                f"there is no status {status!r}", suggest(status, STATUSES), field="status"
            )
    return Filter(
        workflows=list(workflows),
        agents=list(agents),
        statuses=list(statuses),
        places=[] if repository is None else _places(repository),
        since=None if since is None else moment("since", since),
        tags=list(tags),
        metadata=dict(metadata or {}),
        text=search or None,
        providers=list(providers),
        models=list(models),
        protocol_adapters=list(protocol_adapters),
        capabilities=list(capabilities),
        raw_output=raw_output,
    )


def moment(field: str, text: str) -> datetime:
    """Parse an age, or a date or time, which is local unless it names a zone."""
    with suppress(ValueError, OverflowError, OSError):
        if "-" in text or "T" in text:
            return datetime.fromisoformat(text).astimezone(UTC)
        # A bare number could be meant as days, and taken for seconds it would prune everything.
        age = re.fullmatch(r"(?:(\d+)w)?(.*[dhms])?", text.strip())
        if age and any(age.groups()):
            seconds = parse_duration(age[2]) if age[2] else 0
            return datetime.now(UTC) - timedelta(seconds=seconds, weeks=int(age[1] or 0))
    fix = "write an age such as 90m, 12h, 7d or 2w, or a date such as 2026-12-01"
    raise AgisterError(f"{shorten(text, 60)!r} is no age and no date", fix, field=field)


def _places(directory: str) -> list[str]:
    """Return the places that match all worktrees of a repository, or its path if it is gone."""
    from agister.worktree.git import find_repository

    try:
        path = Path(directory).expanduser().resolve()
        repository = find_repository(path) if path.is_dir() else None
    except (OSError, ValueError, RuntimeError):
        raise AgisterError(
            f"{shorten(directory, 60)!r} is no usable path for a repository", field="repository"
        ) from None
    return [str(repository.common_dir)] if repository else [str(path), str(path / ".git")]
