"""Check that the make targets, just recipes and package scripts in a command exist."""

import posixpath
from fnmatch import fnmatchcase

from agister.common.text import suggest
from agister.guards.instructions import rules
from agister.guards.instructions.commands import Use
from agister.guards.instructions.history import History
from agister.guards.instructions.tasks import JUST, MAKE, PACKAGE, Runner, Tasks
from agister.guards.report import Rule
from agister.guards.tree import Tree

RUNNERS = {"make": MAKE, "just": JUST, "script": PACKAGE, "script or program": PACKAGE}
# After `yarn` or `pnpm`, any other word may be a command of theirs, or an installed program.
_ONLY_SCRIPTS = frozenset(("build", "check", "dev", "format", "lint", "test", "typecheck"))
_MAKEFILE_SOURCES = frozenset(
    ("CMakeLists.txt", "Makefile.am", "Makefile.in", "Makefile.PL", "configure", "configure.ac")
)


def missing_rule(use: Use) -> Rule:
    return rules.MISSING_SCRIPT if RUNNERS[use.need] is PACKAGE else rules.MISSING_TARGET


class TaskChecker:
    def __init__(self, tree: Tree, history: History) -> None:
        self._tree, self._history = tree, history
        self._defined: dict[Runner, dict[str, Tasks]] = {}

    def fault(self, use: Use, bases: list[str]) -> tuple[Rule, str, str] | None:
        """Give the rule, message and fix, unless the command may work from one of `bases`."""
        runner = RUNNERS[use.need]
        if use.need == "script or program" and use.name not in _ONLY_SCRIPTS:
            return None
        defined = self._tasks_of(runner)
        folders = [self._tree.resolve(posixpath.join(base, use.folder)) for base in bases]
        paths = [
            posixpath.join(at, name) for at in folders if at is not None for name in runner.files
        ]
        near = [path for path in paths if path in defined]
        # Unless the command's own line names a folder, the prose may have named any.
        places = near if near and use.names_folder else list(defined)
        if any(use.name in defined[path].names for path in places):
            return None
        patterns = (pattern for path in near for pattern in defined[path].patterns)
        if any(fnmatchcase(use.name, pattern) for pattern in patterns):
            return None
        if runner is MAKE and any(self._is_built_from_a_file(path, use.name) for path in near):
            return None
        rule = missing_rule(use)
        message = f"names the {runner.noun} {use.name}, which does not exist"
        if near:
            otherwise = f"add it to {near[0]}, or correct the command"
            return rule, message, suggest(use.name, defined[near[0]].names, otherwise)
        if use.folder != "." and not any(folder in self._tree.folders for folder in folders):
            return None  # a build folder, or another checkout
        was_here = any(path in self._history.paths for path in paths)
        fix = f"add a {runner.files[0]} that has it, or correct the command"
        return rule if was_here else rules.DOUBTFUL, message, fix

    def has_file_for(self, use: Use) -> bool:
        """Whether any folder has a file for the command's runner, or one that generates it."""
        runner = RUNNERS[use.need]
        names = (path.rpartition("/")[2] for path in self._tree.files)
        return bool(self._tasks_of(runner)) or (
            runner is MAKE and not _MAKEFILE_SOURCES.isdisjoint(names)
        )

    def _tasks_of(self, runner: Runner) -> dict[str, Tasks]:
        if runner not in self._defined:
            paths = (path for path in self._tree.files if path.rpartition("/")[2] in runner.files)
            self._defined[runner] = {path: runner.tasks_in(self._tree, path) for path in paths}
        return self._defined[runner]

    def _is_built_from_a_file(self, makefile: str, target: str) -> bool:
        """Make needs no rule for a file that exists, or for `tool` beside `tool.c`."""
        start = posixpath.join(posixpath.dirname(makefile), target.removesuffix(".o"))
        return any(start + end in self._tree.files for end in ("", ".c", ".cc", ".cpp", ".sh"))
