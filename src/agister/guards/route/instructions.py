"""Find the instruction files that apply to a task's files."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from agister.common.errors import BadValue
from agister.common.path_patterns import matches
from agister.guards.instructions.finding import MAIN_NAMES
from agister.guards.route.model import Candidate
from agister.guards.tree import Tree

MAX_FILE = 1024 * 1024
_NAMES = (*MAIN_NAMES, "AGENTS.override.md")
# Folders of files that say in their front matter where they apply: the suffix, and the field.
_SCOPED = {
    ".claude/rules/": (".md", "paths"),
    ".cursor/rules/": (".mdc", "globs"),
    ".github/instructions/": (".instructions.md", "applyTo"),
}
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)---", re.DOTALL)
_GLOB = re.compile(r"""(?:\{[^{}\n]*\}|(?<=/)\[[^\]\n]*\]|[^\s,"'\[\]])+""")
_IMPORT = re.compile(r"(?<!\S)@([^\s`]+)")
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")


def folders_above(tree: Tree, files: Sequence[str]) -> dict[str, str]:
    """Return the root and each folder on the way to a file, deepest first, with one such file."""
    found = {"": ""}
    for file in files:
        folder = file if file in tree.folders else posixpath.dirname(file)
        while folder not in found:
            found[folder] = file
            folder = posixpath.dirname(folder)
    return dict(sorted(found.items(), key=lambda pair: (not pair[0], -pair[0].count("/"), pair[0])))


def nearest(tree: Tree, files: Sequence[str]) -> tuple[list[Candidate], list[Candidate]]:
    """Return each folder's main file, and apart from those its others, which often repeat it."""
    main: list[Candidate] = []
    others: list[Candidate] = []
    for folder, file in folders_above(tree, files).items():
        why = f"applies to {file}" if folder else "applies to the whole repository"
        paths = [path for name in _NAMES if (path := posixpath.join(folder, name)) in tree.files]
        for path in paths:
            (main if path == paths[0] else others).extend(_with_imports(tree, path, why))
    return main, others


def scoped(tree: Tree, files: Sequence[str]) -> Iterator[Candidate]:
    for folder, (suffix, field) in _SCOPED.items():
        for path in tree.under(folder.rstrip("/")):
            if not path.endswith(suffix):
                continue
            head = front_matter(tree, path)
            globs = _globs(head, field)
            if is_set(head, "alwaysApply") or (field == "paths" and not globs):
                yield Candidate("instructions", path, path, "applies to the whole repository")
            elif file := next((file for file in files if matches(globs, file)), None):
                yield Candidate("instructions", path, path, f"its {field} field matches {file}")


def front_matter(tree: Tree, path: str) -> str:
    found = _FRONT_MATTER.match(_text(tree, path))
    return found[1] if found else ""


def is_set(head: str, field: str) -> bool:
    return bool(re.search(rf"(?mi)^{field}:[ \t]*[\"']?true\b", head))


def _globs(head: str, field: str) -> list[str]:
    """Read a field's patterns. Not as YAML, since Cursor itself writes `globs: *.ts,*.tsx`."""
    found = re.search(rf"(?m)^{field}:(.*(?:\n[ \t-].*)*)", head)
    words = _GLOB.findall(re.sub(r"\s#.*", "", found[1])) if found else []
    return [word for word in words if word != "-"]


def _with_imports(tree: Tree, first: str, why: str) -> Iterator[Candidate]:
    """Yield a file and the Markdown that it imports by `@path`, less a file that only imports."""
    waiting, seen = [(first, why)], {first}
    for path, reason in waiting:
        text = _text(tree, path)
        targets = (target.rstrip(".,;:)") for target in _IMPORT.findall(_CODE.sub("", text)))
        named = (posixpath.normpath(posixpath.join(posixpath.dirname(path), t)) for t in targets)
        imports = [name for name in named if name in tree.files and name.endswith((".md", ".mdc"))]
        if not imports or _IMPORT.sub("", text).strip():
            yield Candidate("instructions", path, path, reason)
        waiting += [(name, f"{path} imports it") for name in imports if name not in seen]
        seen.update(imports)


def _text(tree: Tree, path: str) -> str:
    try:
        return tree.text(path, MAX_FILE)
    except BadValue:
        return ""  # if it is picked, the pack says why it cannot be read
