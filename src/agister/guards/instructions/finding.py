"""Find the files that agent CLIs read as a repository's instructions."""

import posixpath
from collections.abc import Iterable

from agister.common.path_patterns import matches
from agister.guards.tree import Tree

# Each is all that some CLI is told about a folder. The first that exists is taken as the source.
MAIN_NAMES = (
    *("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".gemini/GEMINI.md", "QWEN.md"),
    *("AGENT.md", ".github/copilot-instructions.md", ".junie/guidelines.md"),
    *(".cursorrules", ".windsurfrules", ".clinerules", ".roorules", ".goosehints"),
)
IMPORTERS = ("CLAUDE.md", "GEMINI.md")  # their CLIs read `@path`, from the file's own folder
_ADDITIONS = ("AGENTS.override.md", "CLAUDE.local.md")
_RULE_FOLDERS = (
    *(".claude/rules/", ".cursor/rules/", ".github/instructions/", ".windsurf/rules/"),
    *(".clinerules/", ".roo/rules/", ".kiro/steering/"),
)
# Files in these folders describe another project, or are wrong on purpose.
_FOREIGN = (
    *("node_modules/", "site-packages/", "vendor/", "_vendor/", "vendored/", "third[_-]party/"),
    *("fixtures/", "__fixtures__/", "*[_-]fixtures/", "testdata/", "test[_-]data/"),
    *("__snapshots__/", "template/", "templates/", "template-*/", "*{{*/"),
    *("*[_-]template/", "*_templates/"),
)
_ENDINGS = tuple(f"/{name}" for name in sorted((*MAIN_NAMES, *_ADDITIONS), key=len, reverse=True))


def instruction_files(tree: Tree, exclude: Iterable[str] = ()) -> list[str]:
    """List the repository's own instruction files."""
    left_out = (*_FOREIGN, *exclude)
    return sorted(
        path
        for path in tree.files
        if (f"/{path}".endswith(_ENDINGS) or _rule_folder_of(path))
        and not matches(left_out, path)
        and not _is_part_of_a_skill(tree, path)
        and tree.resolve(path) not in tree.folders
    )


def scope_of(path: str) -> str:
    """Return the folder that a file's instructions are about."""
    rooted = f"/{path}"
    if folder := _rule_folder_of(path):
        return rooted.partition(f"/{folder}")[0][1:]
    if ending := next(filter(rooted.endswith, _ENDINGS), None):
        return rooted.removesuffix(ending)[1:]
    return posixpath.dirname(path)


def rank_of(path: str) -> int | None:
    """Return a main file's place in `MAIN_NAMES`, and None for any other file."""
    name = path.removeprefix(scope_of(path)).removeprefix("/")
    return MAIN_NAMES.index(name) if name in MAIN_NAMES else None


def folders_above(folder: str) -> list[str]:
    """List a folder and those above it, up to the root."""
    found = [folder]
    while folder:
        found.append(folder := folder.rpartition("/")[0])
    return found


def _rule_folder_of(path: str) -> str | None:
    if not path.endswith((".md", ".mdc")):
        return None
    return next((folder for folder in _RULE_FOLDERS if f"/{folder}" in f"/{path}"), None)


def _is_part_of_a_skill(tree: Tree, path: str) -> bool:
    return any(f"{folder}/SKILL.md" in tree.files for folder in folders_above(scope_of(path))[:-1])
