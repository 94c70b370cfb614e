"""Check what the skills hold: front matter, hidden characters and secrets."""

import posixpath
from collections.abc import Iterator

from agister.common.errors import BadValue
from agister.common.files import decode_text
from agister.common.size_limits import MAX_DOCUMENT, TooLarge
from agister.guards.report import Issue
from agister.guards.skills import rules
from agister.guards.skills.files import files_in, with_parents
from agister.guards.skills.front_matter import front_matter_issues
from agister.guards.skills.hidden import hidden_issues
from agister.guards.skills.layout import (
    AGISTER_FOLDER,
    CLI_FOLDERS,
    TEXT,
    Family,
    is_below,
)
from agister.guards.skills.mirrors import BY_HAND, Mirror
from agister.guards.skills.reading import Skill, skill_texts
from agister.guards.skills.secrets import secret_issues
from agister.guards.test_names import is_test_path
from agister.guards.tree import Tree
from agister.settings.skills.folder import MAX_BYTES

_USUAL_FOLDERS = ("assets", "references", "scripts")


def content_issues(tree: Tree, families: list[Family], mirrors: list[Mirror]) -> Iterator[Issue]:
    """Check each file once. A copy that `--apply` keeps up to date is checked in its original."""
    copies = {path for mirror in mirrors for path in mirror.equal}
    copies |= {
        f"{m.folder}/{d.name}" for m in mirrors for d in m.differences if d.state not in BY_HAND
    }
    texts = set(skill_texts(tree, families))
    trees = [folder for family in families for folder in (family.canonical, *family.others)]
    paths = {
        path
        for folder in trees
        for name, path in files_in(tree, folder).items()
        if not is_test_path(name.partition("/")[2])
    }
    for text in texts:
        if not any(is_below(text, folder) for folder in trees):
            paths.update(_files_beside(tree, text))
    for path in sorted((paths | texts) - copies):
        if path in texts:
            yield from _text_issues(tree, path, _is_required(tree, path, mirrors))
        if not _is_in_submodule(tree, path):
            yield from _file_issues(tree, path)
            yield from _misnamed(tree, path, trees)


def _is_in_submodule(tree: Tree, path: str) -> bool:
    real = (tree.resolve(path) if tree.kind(path) == "link" else None) or path
    return any(tree.kind(parent) == "submodule" for parent in with_parents(real))


def _files_beside(tree: Tree, text: str) -> list[str]:
    """List a published skill's files. A SKILL.md at the top of a package does not own all of it."""
    folder = posixpath.dirname(text)
    if "/skills/" in f"/{folder}":
        files = files_in(tree, folder)
        return [path for name, path in files.items() if not is_test_path(name)]
    folders = (posixpath.join(folder, name) for name in _USUAL_FOLDERS)
    return [path for usual in folders for path in tree.under(usual) if not is_test_path(path)]


def _is_required(tree: Tree, path: str, mirrors: list[Mirror]) -> bool:
    """Whether a CLI finds this skill in its own folder."""
    places = [path]
    for mirror in mirrors:
        twin = mirror.folder + path[len(mirror.canonical) :]
        if is_below(path, mirror.canonical) and tree.exists(twin):
            places.append(twin)
    for folder in CLI_FOLDERS:  # one of them may be a link to the tree that holds it
        if (real := tree.resolve(folder)) and is_below(path, real):
            places.append(f"{folder}/")
    return any(f"/{folder}/" in f"/{place}" for place in places for folder in CLI_FOLDERS)


def _file_issues(tree: Tree, path: str) -> Iterator[Issue]:
    try:
        data = tree.read(path, MAX_BYTES)
    except BadValue as error:
        yield rules.NOT_READ.at(path, 0, error.cause, error.fix)
        return
    try:
        text = decode_text(data)
    except BadValue:
        if b"\0" in data or data.startswith(b"%PDF"):
            return  # an image, an archive or the like
        text = data.decode(errors="replace")
    if len(data) > MAX_DOCUMENT:
        yield rules.NOT_READ.at(path, 0, TooLarge(MAX_DOCUMENT).cause, "split it, or move it out")
        return
    yield from hidden_issues(path, text)
    yield from secret_issues(path, text)


def _text_issues(tree: Tree, path: str, is_required: bool) -> Iterator[Issue]:
    try:
        data = tree.read(path, MAX_DOCUMENT)
    except BadValue:  # `_file_issues` reports it
        return
    try:
        text = decode_text(data)
    except BadValue as error:
        rule = rules.INVALID if is_required else rules.INCOMPLETE
        yield rule.at(path, error.line or 0, error.cause, error.fix)
        return
    folder = posixpath.dirname(path)
    if is_required or f"/{AGISTER_FOLDER}/" not in f"/{path}":  # Agister needs no front matter
        # Elsewhere, the folder gets the skill's name when it is installed.
        own = posixpath.basename(folder) if "/skills/" in f"/{folder}" else ""
        yield from front_matter_issues(path, text, is_required=is_required, own=own)


def _misnamed(tree: Tree, path: str, trees: list[str]) -> Iterator[Issue]:
    folder, name = posixpath.split(path)
    is_at_the_top = posixpath.dirname(folder) in trees
    if name.lower() == TEXT.lower() and is_at_the_top and f"{folder}/{TEXT}" not in tree.files:
        message = "is not found where letter case matters"
        yield rules.INCOMPLETE.at(path, 0, message, f"rename it to {TEXT}")


def duplicate_issues(skills: list[Skill]) -> Iterator[Issue]:
    first: dict[tuple[str, str], str] = {}
    for skill in skills:
        home = posixpath.dirname(posixpath.dirname(skill.path))
        other = first.setdefault((home, skill.name), skill.path)
        if other != skill.path and posixpath.basename(home) == "skills":
            message = f"has the same name as {other}"
            yield rules.DUPLICATE.at(skill.path, 0, message, "give each its folder's name")
