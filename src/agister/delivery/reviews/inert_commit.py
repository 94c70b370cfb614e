"""Make the commit that reviewers get: a pull request's head, with the configuration of its base."""

import os
import posixpath
import re
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agister.worktree.git import git, join_paths, line, split_paths

# Programs obey these where they start. So they do most names that begin with a dot.
_INSTRUCTIONS = re.compile(r"(?:agents?|claude|gemini|qwen|conventions|context)(?:\.\w+)?\.md")
_SETTINGS = re.compile(r"(?s)\..*|opencode\.jsonc?|bunfig\.toml|mise(?:\.\w+)?\.toml|node_modules")
_IN_MISE_FOLDER = re.compile(r"(?:^|/)mise/(?:config(?:\.\w+)*\.toml$|conf\.d/)")
_ONLY_FOR_CI = re.compile(r"\.github/workflows/[^./][^/]*\.ya?ml|\.gitlab-ci\.yml")
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s`])+)")
_FILE, _LINK = "100644", "120000"
# A fixed author and time give the same commit each time.
_IDENTITY = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Agister"), ("EMAIL", "agister@localhost"), ("DATE", "@0 +0000"))
}


class _Entry(NamedTuple):
    mode: str
    name: str  # of its object


class InertCommit(NamedTuple):
    commit: str
    left_out: list[str]  # the files that the pull request changes, and that are otherwise here


def inert_commit(root: Path, head: str, base: str, merge_base: str) -> InertCommit:
    """Give each file that configures a tool the form it has in `base`, and make new links files."""
    theirs, ours = _entries(root, head), _entries(root, base)
    obeyed = _obeyed_by_name(root, ours)
    wanted: dict[str, _Entry | None] = {}
    for path in theirs.keys() | ours.keys():
        entry, trusted = theirs.get(path), ours.get(path)
        if entry == trusted:
            continue
        if _configures(path) or not obeyed.isdisjoint(_with_folders(_folded(path))):
            wanted[path] = trusted
        elif entry and entry.mode == _LINK:  # it could lead a reviewer to any file of the user's
            wanted[path] = entry._replace(mode=_FILE)
    if not wanted:
        return InertCommit(head, [])
    before = _entries(root, merge_base)
    left_out = sorted(path for path in wanted if theirs.get(path) != before.get(path))
    return InertCommit(_commit(root, head, wanted), left_out)


def _entries(root: Path, commit: str) -> dict[str, _Entry]:
    rows = (row.partition("\t") for row in split_paths(git(root, "ls-tree", "-r", "-z", commit)))
    return {path: _Entry(about[:6], about.split()[2]) for about, _, path in rows}


def _folded(path: str) -> str:
    """Spell a path as a file system does that ignores letter case."""
    return unicodedata.normalize("NFKC", path).casefold()


def _with_folders(path: str) -> Iterator[str]:
    while path:
        yield path
        path = posixpath.dirname(path)


def _configures(path: str) -> bool:
    if _ONLY_FOR_CI.fullmatch(path):
        return False
    if _IN_MISE_FOLDER.search(_folded(path)):
        return True
    parts = _folded(path).split("/")
    return any(_SETTINGS.fullmatch(part) or _INSTRUCTIONS.fullmatch(part) for part in parts)


def _obeyed_by_name(root: Path, entries: dict[str, _Entry]) -> set[str]:
    """Find what the base's configuration leads to, by a link or by `@path` in its instructions."""
    found: set[str] = set()
    folders = {folder for path in entries for folder in _with_folders(posixpath.dirname(path))}
    pending = list(filter(_configures, entries))
    while pending:
        path = pending.pop()
        for named in _targets(root, path, entries[path]):
            is_import_of_folder = named in folders and entries[path].mode != _LINK
            if _folded(named) in found or is_import_of_folder or named.startswith("/"):
                continue
            found.add(_folded(named))
            if named in entries:
                pending.append(named)
            elif named in folders:
                pending += [each for each in entries if each.startswith(f"{named}/")]
    return found


def _targets(root: Path, path: str, entry: _Entry) -> list[str]:
    is_markdown = path.lower().endswith(".md") and entry.mode.startswith("100")
    if entry.mode != _LINK and not is_markdown:
        return []
    text = os.fsdecode(git(root, "cat-file", "blob", entry.name))
    folder = posixpath.dirname(path)
    if entry.mode == _LINK:
        return [posixpath.normpath(posixpath.join(folder, text))]
    names = [target.replace("\\ ", " ").rstrip(".,;:)") for target in _IMPORT.findall(text)]
    # From the root too, where a link to this file may be.
    return [posixpath.normpath(posixpath.join(up, name)) for name in names for up in (folder, "")]


def _commit(root: Path, head: str, wanted: dict[str, _Entry | None]) -> str:
    gone = _Entry("0", "0" * len(head))
    ordered = sorted(wanted.items(), key=lambda item: (item[1] is not None, item[0]))
    rows = join_paths(f"{' '.join(entry or gone)}\t{path}" for path, entry in ordered)
    with tempfile.TemporaryDirectory(prefix="agister-index-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index", **_IDENTITY}

        def write(*arguments: str, stdin: bytes = b"") -> str:
            return line(
                git(root, *arguments, env=env, stdin=stdin, settings=["core.fsync=objects"])
            )

        write("read-tree", "--no-sparse-checkout", head)
        write("update-index", "-z", "--index-info", stdin=rows)
        tree, message = write("write-tree"), "Keep the configuration of the base"
        return write("commit-tree", "--no-gpg-sign", "-p", head, "-m", message, tree)
