"""Find what a team has set up for a CLI: its servers, skills, rules, subagents and hooks."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agister.common.errors import reason
from agister.common.files import MIB, decode_text
from agister.runtimes.protocol import Capabilities, TeamSource
from agister.settings.files import Place, listed
from agister.settings.skills.folder import is_within
from agister.settings.skills.team_folders import TeamFolders, skills_in

_LARGEST = 16 * MIB
_MAX_DEPTH = 8  # of folders, which also ends a circle of links
_MAX_HOPS = 5
_MAX_IMPORTS = 1000
_IMPORT = r"(?<!\S)@([^\s`\0]+)"
_CODE = r"(?s)```.*?```|`[^`\n]*`"
_PERSONAL = (".claude/settings.local.json",)  # a linked worktree uses its main checkout's


class TeamItem(NamedTuple):
    source: TeamSource
    name: str  # the same on every machine: its path in the worktree, or after "user:"
    place: Place
    bounds: Place | None  # the checkout that it belongs to; None if it is the user's own
    value: Any = None  # a rule's text, or what `source.read` makes of the file
    problem: str | None = None  # why it cannot be used


def find_items(
    able: Capabilities, team: TeamFolders, env: Mapping[str, str], parts: Collection[str]
) -> Iterator[TeamItem]:
    """Yield the items of those parts, farthest first. A skill's is its folder, unread."""
    seen: set[tuple[str, str]] = set()
    for source in able.team_sources({**os.environ, **env}) if able.team_sources else ():
        for start in _starts(source, team) if source.part in parts else ():
            for item in _items(start):
                real = os.path.realpath(item.place) if isinstance(item.place, Path) else item.name
                if (source.part, real) not in seen and not _is_empty(item):
                    seen.add((source.part, real))
                    yield item


def _is_empty(item: TeamItem) -> bool:
    return item.source.part != "skills" and not (item.value or item.problem)


def _starts(source: TeamSource, team: TeamFolders) -> Iterator[TeamItem]:
    path, root, main = source.path, team.root, team.main_checkout
    if isinstance(path, Path):
        yield TeamItem(source, f"user:{path.name}", path, None)
    elif path in _PERSONAL and main and isinstance(root, Path) and not (root / path).exists():
        yield TeamItem(source, path, main / path, main)
    else:
        for prefix, folder in team.folders():
            yield TeamItem(source, prefix + path, folder / path, root)


def _items(start: TeamItem, depth: int = 0) -> Iterator[TeamItem]:
    def inner(place: Place) -> TeamItem:
        return start._replace(name=f"{start.name}/{place.name}", place=place)

    source, place = start.source, start.place
    try:
        if source.part == "skills":
            yield from map(inner, skills_in(place))
        elif source.suffix and place.is_dir():
            for entry in listed(place) if depth < _MAX_DEPTH else ():
                yield from _items(inner(entry), depth + 1)
        elif place.name.endswith(source.suffix) and place.is_file():
            yield from _with_imports(_read(start), set())
    except OSError as error:
        yield start._replace(problem=reason(error))


def _read(item: TeamItem) -> TeamItem:
    place, read = item.place, item.source.read
    if item.bounds and not is_within(place, item.bounds):
        return item._replace(problem="it is a link out of the worktree")
    if (place.stat().st_size if isinstance(place, Path) else place.size()) > _LARGEST:
        return item._replace(problem=f"it is over the limit of {_LARGEST // MIB} MiB")
    try:
        text = decode_text(place.read_bytes())
        return item._replace(value=text.strip() and (read(text, place.name) if read else text))
    except (ValueError, RecursionError) as error:
        return item._replace(problem=str(error))


def _with_imports(item: TeamItem, seen: set[str], hops: int = 0) -> Iterator[TeamItem]:
    """Yield a rule, and the files that it names as `@path`. A project's stay in its worktree."""
    yield item
    if not item.source.has_imports or not item.value or hops >= _MAX_HOPS:
        return
    for word in re.findall(_IMPORT, re.sub(_CODE, "", item.value))[:_MAX_IMPORTS]:
        target = word.rstrip(".,;:)")
        if isinstance(item.place, Path):
            place: Place = item.place.parent / os.path.expanduser(target)  # noqa: PTH111
            identity, exists = os.path.realpath(str(place)), os.path.isfile(str(place))  # noqa: PTH113
        else:
            place = item.place / ".." / target
            identity, exists = str(place), place.is_file()
        if exists and identity not in seen:
            seen.add(identity)
            name = posixpath.normpath(posixpath.join(posixpath.dirname(item.name), target))
            name = name if item.bounds or name.startswith("user:") else f"user:{name}"
            imported = _read(item._replace(name=name, place=place, value=None))
            if not imported.problem:  # what follows an @ need not be an import
                yield from _with_imports(imported, seen, hops + 1)
