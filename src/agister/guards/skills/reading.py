"""List a repository's skills."""

import posixpath
from typing import Any

from msgspec import Struct

from agister.common.errors import BadValue
from agister.common.secrets.redactor import Redactor
from agister.common.size_limits import MAX_DOCUMENT
from agister.guards.skills.layout import TEXT, Family, families_of, is_below, is_ours
from agister.guards.subject import Subject
from agister.guards.tree import Tree
from agister.runtimes.inherit.front_matter import split_front_matter
from agister.settings.formats.guards.skills import SkillGuard

_CARRIED = ("assets", "examples", "references", "template", "templates", "tests")


class Skill(Struct, frozen=True):
    name: str  # from the front matter, or else the folder's
    description: str  # on one line; empty if it has none
    path: str  # of its SKILL.md


def skills_of(subject: Subject) -> list[Skill]:
    return skills_in(subject.tree, subject.rules.skills)


def skills_in(tree: Tree, rules: SkillGuard) -> list[Skill]:
    """List each skill once, by name: a mirror's copy, vendored code and test data are left out."""
    families = families_of(tree, rules)
    paths = [path for path in skill_texts(tree, families) if not _is_copy(tree, families, path)]
    return sorted((_read(tree, path) for path in paths), key=lambda skill: (skill.name, skill.path))


def skill_texts(tree: Tree, families: list[Family]) -> list[str]:
    """List each SKILL.md, the mirrors' too, but not one that is a link to another."""
    trees = [folder for family in families for folder in (family.canonical, *family.others)]
    found = {
        path
        for path in tree.files
        if (path == TEXT or path.endswith(f"/{TEXT}"))
        and (is_ours(path) or any(is_below(path, folder) for folder in trees))
    }
    return sorted(
        path
        for path in found
        if not _is_in_a_skill(path, found)
        and not (tree.kind(path) == "link" and tree.resolve(path) in found)
    )


def _is_in_a_skill(path: str, texts: set[str]) -> bool:
    """Whether it is a template or an example that another skill carries."""
    folder = posixpath.dirname(path)
    while folder:
        folder, _, name = folder.rpartition("/")
        if name in _CARRIED and posixpath.join(folder, TEXT) in texts:
            return True
    return False


def _is_copy(tree: Tree, families: list[Family], path: str) -> bool:
    return any(
        is_below(path, other) and tree.exists(family.canonical + path[len(other) :])
        for family in families
        for other in family.others
    )


def text_field(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    return " ".join(value.split()) if isinstance(value, str) else ""


def _read(tree: Tree, path: str) -> Skill:
    try:
        fields, _ = split_front_matter(tree.text(path, MAX_DOCUMENT))
    except BadValue:  # the guard reports it
        fields = {}
    redact = Redactor({}).redact_tokens
    name = text_field(fields, "name") or posixpath.basename(posixpath.dirname(path)) or "skill"
    return Skill(redact(name), redact(text_field(fields, "description")), path)
