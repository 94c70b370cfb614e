"""Word the differences between the mirrors and the canonical tree as issues."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from agister.common.advice import agister_command_in, git_command
from agister.common.errors import BadValue
from agister.common.text import listing
from agister.guards.report import Issue
from agister.guards.skills import rules
from agister.guards.skills.files import comparable, with_parents
from agister.guards.skills.layout import Family, is_below
from agister.guards.skills.mirrors import BY_HAND, Difference, Mirror
from agister.guards.subject import Subject
from agister.guards.tree import Tree
from agister.worktree.git import GitError, git, join_paths, split_paths


def _apply(subject: Subject, *flags: str) -> str:
    """Spell the command for the checkout that was looked at, which in a run may be a fork."""
    place = root = subject.repository.root
    for layer in subject.settings.layers:  # a project's own guards.yaml applies only below it
        if isinstance(layer.parent, Path) and layer.parent.is_relative_to(root):
            place = layer.parent
    return f"`{agister_command_in(str(place), 'guard', 'skills', '--apply', *flags)}`"


def drift_issues(subject: Subject, mirror: Mirror) -> Iterator[Issue]:
    missing = [f"{mirror.folder}/{d.name}" for d in mirror.differences if d.state == "missing"]
    ignored = _ignored(subject, mirror.folder, missing)  # a fresh clone lacks these too
    doubted: dict[str, list[Difference]] = {}
    for difference in mirror.differences:
        if f"{mirror.folder}/{difference.name}" in ignored:
            continue
        if mirror.is_sure or difference.state == "stale":
            yield _issue(subject, mirror, difference)
        else:
            doubted.setdefault(difference.name.partition("/")[0], []).append(difference)
    yield from _doubts(subject, mirror, doubted)


def _doubts(
    subject: Subject, mirror: Mirror, by_skill: dict[str, list[Difference]]
) -> Iterator[Issue]:
    """Warn once of each skill that differs in an unconfirmed mirror, and once of all it lacks."""
    otherwise = "or set `skills.mirrors: []` in guards.yaml if that is meant"
    tree, lacking = subject.tree, []
    for skill, differences in by_skill.items():
        path, original = f"{mirror.folder}/{skill}", f"{mirror.canonical}/{skill}"
        states = {difference.state for difference in differences}
        if states == {"missing"} and not tree.exists(path):
            lacking.append(skill)
        elif tree.exists(original):
            flags = () if states.isdisjoint(BY_HAND) else ("--force",)
            fix = f"run {_apply(subject, *flags)}, {otherwise}"
            yield rules.DIFFERS.at(path, 0, f"differs from {original}", fix)
        elif "removed" in states:  # else it is a skill for this CLI alone
            fix = f"run {_apply(subject)} to delete it, {otherwise}"
            yield rules.DIFFERS.at(path, 0, f"mirrors {original}, which is gone", fix)
    if lacking:
        fix = f"run {_apply(subject)} to add {listing(lacking)}, {otherwise}"
        yield rules.DIFFERS.at(mirror.folder, 0, f"lacks some of {mirror.canonical}", fix)


def _ignored(subject: Subject, folder: str, paths: list[str]) -> set[str]:
    """Return the paths that git ignores. It will not look behind a link, so the link decides."""
    for parent in with_parents(folder):
        if (subject.repository.root / parent).is_symlink():
            return set(paths) if _ask_ignored(subject, [parent]) else set()
    return _ask_ignored(subject, paths)


def _ask_ignored(subject: Subject, paths: list[str]) -> set[str]:
    if paths:
        asked = join_paths(f"./{path}" for path in paths)
        with suppress(GitError):  # it exits with 1 if none is ignored
            found = git(subject.repository.root, "check-ignore", "-z", "--stdin", stdin=asked)
            return {path.removeprefix("./") for path in split_paths(found)}
    return set()


def _issue(subject: Subject, mirror: Mirror, difference: Difference) -> Issue:
    path, original = (f"{folder}/{difference.name}" for folder in (mirror.folder, mirror.canonical))
    source = difference.source or original
    line = _first_change(subject.tree, path, source) if difference.state != "mode" else 0
    # An agent that is asked to repair this may have no `agister` to run.
    copy = f"run {_apply(subject)}, or copy {source} here"
    force = f"run {_apply(subject, '--force')}, which saves it first"
    if (subject.repository.common_dir / "shallow").exists():
        fetch = git_command(subject.repository.root, "fetch", "--unshallow")
        force += f"; in this shallow clone it may only be stale, which `{fetch}` shows"
    match difference.state:
        case "missing":
            return rules.MISSING.at(path, 0, f"is missing from the mirror of {original}", copy)
        case "stale":
            return rules.STALE.at(path, line, f"is an older version of {original}", copy)
        case "removed":
            fix = f"run {_apply(subject)}, or delete it"
            return rules.STALE.at(path, 0, f"mirrors {original}, which is gone", fix)
        case "mode":
            fix = f"run {_apply(subject)}, or give it the mode of {source}"
            return rules.MODE.at(path, 0, f"differs from {original} in its executable bit", fix)
        case "edited":
            fix = f"to keep the edit, make {source} the same; to drop it, {force}"
            return rules.EDITED.at(path, line, f"has an edit that {original} never had", fix)
        case "extra":
            fix = f"copy it to {original}, or add it to `skills.unmirrored`; to drop it, {force}"
            return rules.EXTRA.at(path, 0, f"is not in {mirror.canonical}", fix)


def _first_change(tree: Tree, copy: str, source: str) -> int:
    try:
        one, other = (comparable(tree.read(path)) for path in (copy, source))
    except BadValue:
        return 0
    pairs = enumerate(zip_longest(one.split(b"\n"), other.split(b"\n")), 1)
    return 0 if b"\0" in one else next((number for number, (a, b) in pairs if a != b), 0)


def folder_issues(subject: Subject, families: list[Family]) -> Iterator[Issue]:
    """Report each folder in guards.yaml that was left out of the comparison."""
    tree, given = subject.tree, subject.rules.skills
    declared = [family for family in families if family.is_declared]
    canonical = declared[0].canonical if declared else ""
    if (given.canonical or given.mirrors) and canonical not in tree.folders - {""}:
        message = f"{given.canonical or 'the canonical tree'} holds no file of this repository"
        fix = "set `skills.canonical` to the folder that has the skills, outside any submodule"
        field = ("skills", "canonical" if given.canonical else "mirrors")
        yield subject.issue_in_rules(rules.FOLDER, field, message, fix)
        return
    for index, folder in enumerate(given.mirrors or ()):
        real = tree.resolve(folder)
        if real == canonical:
            continue
        if real is None or real not in declared[0].others:
            inside = real is not None and (is_below(real, canonical) or is_below(canonical, real))
            why = "overlaps the canonical tree" if inside else "is a link out of the worktree"
        elif any(path in tree.files for path in with_parents(real)):
            why = "is a file or lies in a submodule"
        else:
            continue
        fix = "make it a plain folder, or take it out of `skills.mirrors`"
        field_of_it = ("skills", "mirrors", index)
        yield subject.issue_in_rules(rules.FOLDER, field_of_it, f"the mirror {folder} {why}", fix)
