"""Find the folders that hold skills, and which of them mirror which."""

import posixpath
from collections import defaultdict
from typing import NamedTuple

from agister.common.path_patterns import matches
from agister.guards.test_names import is_test_path
from agister.guards.tree import Tree
from agister.settings.formats.guards.skills import SkillGuard

TEXT = "SKILL.md"
AGISTER_FOLDER = ".agister/skills"
# In the order in which one is taken as canonical.
CLI_FOLDERS = (
    *(".claude/skills", ".agents/skills", ".codex/skills", ".github/skills", ".gemini/skills"),
    *(".opencode/skills", ".cursor/skills", ".pi/skills", ".windsurf/skills"),
)
_NOT_OURS = (
    *("node_modules/", "vendor/", "vendored/", "third_party/", "third-party/", "site-packages/"),
    *("fixtures/", "__fixtures__/", "test-fixtures/", "test_data/"),
)


class Family(NamedTuple):
    """A canonical tree, and the folders that may be its mirrors. No path has a link in it."""

    canonical: str
    others: tuple[str, ...]
    is_declared: bool


def is_below(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def is_ours(path: str) -> bool:
    """Whether a file is neither vendored nor test data. A skill itself may be named `test`."""
    head, found, _ = f"/{path}".partition("/skills/")
    place = f"{head[1:]}/{TEXT}".lstrip("/") if found else path
    return not is_test_path(place) and not matches(_NOT_OURS, place)


def names_in(tree: Tree, folder: str) -> set[str]:
    """Name the folders and links directly in a folder."""
    splits = ((path, path[len(folder) + 1 :].partition("/")) for path in tree.under(folder))
    return {name for path, (name, slash, _) in splits if slash or tree.kind(path) == "link"}


def families_of(tree: Tree, rules: SkillGuard) -> list[Family]:
    if rules.canonical is None and rules.mirrors is None:
        found = (_guess(tree, _existing(tree, base)) for base in _bases(tree))
        return list({family.canonical: family for family in found if family}.values())
    existing = _existing(tree, "")
    mirrors = existing if rules.mirrors is None else _real(tree, rules.mirrors)
    if rules.canonical is None:
        choices = [folder for folder in existing if folder not in mirrors] or existing
    else:
        choices = _real(tree, [rules.canonical])
    if not choices:
        return []
    return [Family(choices[0], _apart_from(choices[0], mirrors), is_declared=True)]


def _bases(tree: Tree) -> list[str]:
    """List the root, and each folder of a monorepo that has a CLI's folder of its own."""
    ends = tuple(f"/{folder}" for folder in CLI_FOLDERS)
    nested = (f for f in tree.folders if f.endswith(ends) and is_ours(f"{f}/{TEXT}"))
    return sorted({"", *(folder.rsplit("/", 2)[0] for folder in nested)})


def _real(tree: Tree, folders: list[str]) -> list[str]:
    resolved = filter(None, map(tree.resolve, folders))
    return list(dict.fromkeys(f for f in resolved if ".git" not in f.lower().split("/")))


def _existing(tree: Tree, base: str) -> list[str]:
    folders = _real(tree, [posixpath.join(base, folder) for folder in CLI_FOLDERS])
    return [folder for folder in folders if folder in tree.folders]


def _apart_from(canonical: str, folders: list[str]) -> tuple[str, ...]:
    return tuple(f for f in folders if not is_below(f, canonical) and not is_below(canonical, f))


def _guess(tree: Tree, folders: list[str]) -> Family | None:
    """Take the folder that links lead to, or else the first that shares a skill with another."""
    if not folders:
        return None
    holders: dict[str, list[str]] = defaultdict(list)
    linked = []
    for folder in folders:
        for name in sorted(names_in(tree, folder)):
            holders[name].append(folder)
            parent, _, last = (tree.resolve(f"{folder}/{name}") or "").rpartition("/")
            if last == name and parent != folder and parent in (*folders, "skills", AGISTER_FOLDER):
                linked.append(parent)
    behind_link = [folder for folder in folders if not folder.endswith(CLI_FOLDERS)]
    sharing = [f for f in folders if any(f in some and len(some) > 1 for some in holders.values())]
    canonical = next(f for f in (*linked, *behind_link, *sharing, *folders) if f in tree.folders)
    return Family(canonical, _apart_from(canonical, folders), is_declared=False)
