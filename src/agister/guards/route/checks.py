"""Tell the usual check of the projects that a task's files belong to, from their files alone."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from agister.common.errors import BadValue
from agister.common.jsonvalues import parse_json
from agister.guards.route.instructions import MAX_FILE, folders_above
from agister.guards.route.model import Candidate
from agister.guards.tree import Tree

_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run"}
_PYTHON_LOCKS = {"uv.lock": "uv run", "poetry.lock": "poetry run"}
_PYTHON_TEST = re.compile(r"(?:^|/)test_[^/]*\.py$|_test\.py$")


def usual_checks(tree: Tree, files: Sequence[str]) -> Iterator[Candidate]:
    """Yield the check of the nearest project above each file."""
    commands = {folder: _command(tree, folder) for folder in folders_above(tree, files)}
    for file in files or [""]:
        folder = next((each for each in folders_above(tree, [file]) if commands[each]), "")
        if command := commands[folder]:
            command = f"cd {shlex.quote(f'./{folder}')} && {command}" if folder else command
            why = f"the usual check of {folder or 'this repository'}"
            yield Candidate("check", command, None, why)


def _command(tree: Tree, folder: str) -> str | None:
    def has(name: str) -> bool:
        return posixpath.join(folder, name) in tree.files

    def text(*names: str) -> str:
        try:
            return "\n".join(
                tree.text(posixpath.join(folder, n), MAX_FILE) for n in names if has(n)
            )
        except BadValue:
            return ""

    def runner(locks: dict[str, str], otherwise: str) -> str:
        paths = ((above, lock) for above in folders_above(tree, [folder]) for lock in locks)
        return next((locks[p[1]] for p in paths if posixpath.join(*p) in tree.files), otherwise)

    targets = make_targets(text("GNUmakefile", "makefile", "Makefile"))
    if target := next((name for name in ("test", "tests") if name in targets), None):
        return f"make {target}"
    if has("package.json") and has_test_script(text("package.json")):
        return f"{runner(_NODE_LOCKS, 'npm')} test"
    if has("Cargo.toml"):
        return "cargo test"
    if has("go.mod"):
        return "go test ./..."
    pytest = f"{runner(_PYTHON_LOCKS, 'python3 -m')} pytest"
    if has("pytest.ini") or "pytest" in text("pyproject.toml", "setup.cfg", "tox.ini"):
        return pytest
    if not folder and any(map(_PYTHON_TEST.search, tree.files)):
        return pytest
    return "make check" if "check" in targets else None


def make_targets(makefile: str) -> set[str]:
    rules = re.findall(r"(?m)^([^\s#.:=][^:=\n]*)::?(?![:=])", makefile)
    return {target for rule in rules for target in rule.split()}


def has_test_script(package: str) -> bool:
    try:
        match parse_json(package):
            case {"scripts": {"test": str(script)}}:
                return bool(script) and "no test specified" not in script  # as `npm init` writes
    except ValueError:
        pass
    return False
