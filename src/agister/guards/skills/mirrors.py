"""Compare each mirror with its canonical tree."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from agister.common.errors import BadValue
from agister.guards.skills.files import (
    comparable,
    entries_in,
    files_in,
    is_mirrored,
    is_regular,
    with_parents,
)
from agister.guards.skills.history import History, copy_digest, read_written
from agister.guards.skills.layout import Family, families_of, names_in
from agister.guards.subject import Subject
from agister.guards.tree import Tree
from agister.settings.skills.folder import MAX_BYTES

# `stale` and `removed` were in the canonical tree once. `edited` and `extra` never were.
State = Literal["missing", "stale", "removed", "mode", "edited", "extra"]
BY_HAND = ("edited", "extra")
_ONE_CLI = re.compile(rb"(?i)claude|codex|openai|gemini|copilot|opencode|cursor|windsurf|\.agents/")


class Difference(NamedTuple):
    state: State
    name: str  # within the mirror
    source: str | None  # the canonical file, with links followed
    is_kept: bool = False  # git or the original has the copy's bytes, so it need not be saved


class Mirror(NamedTuple):
    canonical: str
    folder: str
    is_sure: bool  # it is declared, was once equal, or shows no sign of being adapted
    has_links: bool  # its skills are links to the canonical ones
    differences: list[Difference]
    equal: dict[str, str]  # the digest of each copy that is up to date, by its path


def mirrors_of(subject: Subject) -> list[Mirror]:
    tree, mirrors = subject.tree, []
    written = read_written(subject.repository)
    for family in families_of(tree, subject.rules.skills):
        if family.canonical not in tree.folders:
            continue  # or all that the mirrors hold would count as removed
        sources = files_in(tree, family.canonical) if family.others else {}
        history = History(subject.repository, family, sources.values())
        for folder in family.others:
            if any(path in tree.files for path in with_parents(folder)):
                continue  # a file or a submodule is in its place
            comparison = _Comparison(tree, family, folder, history, written)
            differences = list(comparison.differences(sources, subject.rules.skills.unmirrored))
            is_sure = family.is_declared or not differences or history.was_equal(folder)
            if shared := names_in(tree, folder) & names_in(tree, family.canonical):
                has_links = all(tree.kind(f"{folder}/{name}") == "link" for name in shared)
                if not is_sure:
                    own = names_in(tree, folder) - shared  # skills for this CLI alone
                    differences = [d for d in differences if not _is_extra_in(own, d)]
                    is_sure = not any(_is_adapted(tree, folder, d) for d in differences)
            elif is_sure:
                has_links = False
            else:
                continue  # another CLI's own skills
            equal = comparison.equal
            mirrors.append(Mirror(family.canonical, folder, is_sure, has_links, differences, equal))
    return mirrors


def _is_extra_in(skills: set[str], difference: Difference) -> bool:
    return difference.state == "extra" and difference.name.partition("/")[0] in skills


def _is_adapted(tree: Tree, folder: str, difference: Difference) -> bool:
    """Whether a file that only one side has, or a line that differs, names an agent CLI."""
    if difference.state != "edited" or difference.source is None:
        return bool(_ONE_CLI.search(os.fsencode(difference.name.partition("/")[2])))
    try:
        paths = (difference.source, f"{folder}/{difference.name}")
        one, other = (set(tree.read(path, MAX_BYTES).splitlines()) for path in paths)
    except BadValue:
        return False
    return any(map(_ONE_CLI.search, one ^ other))


class _Comparison:
    def __init__(
        self, tree: Tree, family: Family, folder: str, history: History, written: dict[str, str]
    ) -> None:
        self.tree, self.family, self.folder = tree, family, folder
        self.history, self.written = history, written
        self.equal: dict[str, str] = {}

    def differences(
        self, sources: dict[str, str], unmirrored: Sequence[str]
    ) -> Iterator[Difference]:
        copies = entries_in(self.tree, self.folder)
        # A submodule and a link that leads to no file have nothing to compare, on either side.
        settled = {name for name, path in sources.items() if not is_regular(self.tree, path)}
        settled |= {name for name, path in copies.items() if self._needs_no_copy(name, path)}
        for name in sorted({*sources, *copies}):
            if is_mirrored(name, unmirrored) and settled.isdisjoint(with_parents(name)):
                yield from self._compare(name, sources.get(name), copies.get(name))

    def _needs_no_copy(self, name: str, path: str) -> bool:
        """Whether it is a submodule, a copy of a link, or a link to its twin in another folder."""
        if (kind := self.tree.kind(path)) != "link":
            return kind == "submodule"
        folders = {self.family.canonical, *self.family.others} - {self.folder}
        twins = {self.tree.resolve(f"{folder}/{name}") for folder in folders}
        original = f"{self.family.canonical}/{name}"
        if not (self.tree.exists(original) and self.tree.exists(path)):
            return False
        target = self.tree.link_target(original) if self.tree.kind(original) == "link" else None
        return self.tree.resolve(path) in twins or self.tree.link_target(path) == target

    def _compare(self, name: str, source: str | None, copy: str | None) -> Iterator[Difference]:
        original = f"{self.family.canonical}/{name}"
        old: State = "stale" if source else "removed"
        by_hand: State = "edited" if source else "extra"
        if copy is None:
            yield Difference("missing", name, source)
            return
        if self.tree.kind(copy) == "link":
            target = posixpath.join(posixpath.dirname(copy), self.tree.link_target(copy))
            is_ours = posixpath.normpath(target) == original
            yield Difference(old if is_ours else by_hand, name, source)
            return
        try:
            data = self.tree.read(copy, MAX_BYTES)
            wanted = self.tree.read(source, MAX_BYTES) if source else b""
        except BadValue:  # the check of contents reports it
            return
        if source and comparable(data) == comparable(wanted):
            self.equal[copy] = copy_digest(data)
            if self.tree.kind(copy) != self.tree.kind(source):
                yield Difference("mode", name, source, is_kept=True)
        elif any(self.history.had(path, data) for path in {original, source or original}):
            yield Difference(old, name, source, is_kept=True)
        else:
            is_as_written = self.written.get(copy) == copy_digest(data)
            yield Difference(old if is_as_written else by_hand, name, source)
