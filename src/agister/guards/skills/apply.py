"""Bring the mirrors up to date, and lose nothing by it."""

import os
import posixpath
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from agister.common.errors import AgisterError, BadValue, reason
from agister.common.files import sync_folder, write_atomically
from agister.guards.skills.files import with_parents
from agister.guards.skills.guard import Change
from agister.guards.skills.history import copy_digest, note_written, read_written
from agister.guards.skills.layout import CLI_FOLDERS, families_of
from agister.guards.skills.mirrors import BY_HAND, Difference, Mirror, mirrors_of
from agister.guards.subject import Subject
from agister.guards.tree import Tree
from agister.settings.skills.folder import MAX_BYTES
from agister.worktree.git import git, split_paths


def apply_mirrors(subject: Subject, *, force: bool) -> list[Change]:
    """Update the worktree's mirrors. A hand edit stays, unless `force` is set."""
    listed = subject.tree
    subject = subject._replace(tree=_with_ignored_copies(subject))
    writer = _Writer(subject)
    try:
        for mirror in [*mirrors_of(subject), *_empty_mirrors(subject)]:
            writer.digests |= mirror.equal
            # Removals go first: a file may have become a folder, or changed only its letter case.
            for difference in sorted(mirror.differences, key=lambda d: d.source is not None):
                if _is_due(mirror, difference, listed, force):
                    writer.mend(mirror, difference)
                elif difference.state == "edited":
                    writer.changes.append(Change("kept", f"{mirror.folder}/{difference.name}"))
    finally:
        if kept := {p: d for p, d in writer.digests.items() if (subject.tree.root / p).is_file()}:
            note_written(subject.repository, kept)
    return writer.changes


def _empty_mirrors(subject: Subject) -> list[Mirror]:
    """Take a CLI's empty folder as the wish for a mirror. Git does not list one."""
    tree, given = subject.tree, subject.rules.skills
    places = {folder: tree.root / folder for folder in CLI_FOLDERS}
    empty = [f for f, place in places.items() if place.is_dir() and not any(place.iterdir())]
    families = families_of(tree, given) if empty and given.mirrors is None else []
    if not families or not (families[0].is_declared or families[0].canonical in CLI_FOLDERS):
        return []
    skills = structs.replace(given, canonical=families[0].canonical, mirrors=empty)
    return mirrors_of(subject._replace(rules=structs.replace(subject.rules, skills=skills)))


def _is_due(mirror: Mirror, difference: Difference, listed: Tree, force: bool) -> bool:
    if difference.state != "extra":
        return force or difference.state not in BY_HAND
    # The check reports neither an ignored file nor, in an unconfirmed mirror, a CLI's own skill.
    skill = f"{mirror.canonical}/{difference.name.partition('/')[0]}"
    is_shared = mirror.is_sure or listed.exists(skill)
    return force and is_shared and f"{mirror.folder}/{difference.name}" in listed.files


def _with_ignored_copies(subject: Subject) -> Tree:
    """Add what git ignores in the mirrors, since a team may make them in each clone."""
    tree = subject.tree
    families = families_of(tree, subject.rules.skills)
    if not (folders := [f":(literal){folder}" for family in families for folder in family.others]):
        return tree
    options = ("-z", "--others", "--ignored", "--exclude-standard")
    ignored = split_paths(git(tree.root, "ls-files", *options, "--", *folders))
    return Tree(tree.root, {*tree.files, *(p.removesuffix("/") for p in ignored)}, tree.stored)


class _Writer:
    def __init__(self, subject: Subject) -> None:
        self.tree, self.repository = subject.tree, subject.repository
        self.changes: list[Change] = []
        self.digests = read_written(subject.repository)
        self._saved: Path | None = None

    def mend(self, mirror: Mirror, difference: Difference) -> None:
        path = f"{mirror.folder}/{difference.name}"
        skill, slash, _ = difference.name.partition("/")
        if slash and mirror.has_links and f"{mirror.folder}/{skill}" not in self.tree.folders:
            path = f"{mirror.folder}/{skill}"
        if self._is_blocked(path, difference):
            if not any(change.path == path for change in self.changes):
                self.changes.append(Change("blocked", path))
            return
        try:
            if path != f"{mirror.folder}/{difference.name}":
                self._link(path, f"{mirror.canonical}/{skill}")
            elif difference.source is None:
                self._remove(path, mirror.folder, difference)
            else:
                self._copy(path, difference.source, difference)
        except (OSError, BadValue) as error:
            why = reason(error) if isinstance(error, OSError) else error.cause
            fix = "check the permissions and the free space there, and run it again"
            raise AgisterError(f"{path} was not updated ({why})", fix, category="failed") from None

    def _is_blocked(self, path: str, difference: Difference) -> bool:
        """Whether a link, a file that stays or a sparse checkout is in the way."""
        for parent in with_parents(path)[:-1]:
            place = self.tree.root / parent
            if place.is_symlink() or (place.exists() and not place.is_dir()):
                return True
        is_there = os.path.lexists(self.tree.root / path)
        return is_there if difference.state == "missing" else not is_there

    def _link(self, path: str, original: str) -> None:
        (self.tree.root / path).symlink_to(posixpath.relpath(original, posixpath.dirname(path)))
        self.changes.append(Change("added", path))

    def _remove(self, path: str, top: str, difference: Difference) -> None:
        saved = None if difference.is_kept else self._save(path)
        (self.tree.root / path).unlink()
        self.changes.append(Change("removed", path, saved))
        with suppress(OSError):  # a folder that still holds something
            while (path := posixpath.dirname(path)) != top:
                (self.tree.root / path).rmdir()

    def _copy(self, path: str, source: str, difference: Difference) -> None:
        data, place = self.tree.read(source, MAX_BYTES), self.tree.root / path
        is_new = difference.state == "missing"
        saved = None if is_new or difference.is_kept else self._save(path)
        place.parent.mkdir(parents=True, exist_ok=True)
        mode = 0o777 if self.tree.kind(source) == "executable" else 0o666
        write_atomically(place, data, mode=mode)
        self.digests[path] = copy_digest(data)
        self.changes.append(Change("added" if is_new else "updated", path, saved))

    def _save(self, path: str) -> str:
        """Copy a file or a link to where every worktree of the repository can find it."""
        if self._saved is None:
            parent = self.repository.common_dir / "agister" / "saved-skills"
            parent.mkdir(parents=True, exist_ok=True)
            self._saved = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))
        place, copy = self.tree.root / path, self._saved / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        if place.is_symlink():
            copy.symlink_to(place.readlink())
        else:
            write_atomically(copy, place.read_bytes(), sync=True)
            shutil.copymode(place, copy)
        sync_folder(copy.parent)
        return str(copy)
