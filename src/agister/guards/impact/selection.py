"""Pick the tests that a change can break, or say why that cannot be known."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from agister.common.path_patterns import matches
from agister.common.text import listing
from agister.guards.impact import file_kinds
from agister.guards.impact.finding_tests import (
    TestsByName,
    is_test_name,
    root_pytest_settings,
    text_of,
)
from agister.guards.impact.graph.build import Graph, build_graph, is_source
from agister.guards.impact.graph.keys import PYTHON_ENDINGS
from agister.guards.impact.model import Reason
from agister.guards.subject import Subject
from agister.guards.test_names import CONFIGURATION_PATTERNS
from agister.settings.files import Ref

REPOSITORY_CHECK = Ref("verify", "repo")
_MAX_WALKED = 30_000  # files visited to tell which files of a wide change no test reaches


class Selection:
    """`reasons` holds the picked tests, and `doubts` why all tests are needed, if they are."""

    def __init__(
        self, subject: Subject, changed: Sequence[str], tests: Sequence[str], cache: Path
    ) -> None:
        self._tree, self._rules = subject.tree, subject.rules.impact
        self._tests, self._cache = frozenset(tests), cache
        self.reasons = {path: Reason("change", path) for path in changed if path in self._tests}
        self.doubts: list[str] = []
        self._doubt_setup(changed)
        self._doubt_doctests(subject, changed)
        zones = self._rules.zones.values()
        replaced = [path for zone in zones if zone.replace for path in zone.paths]
        followed = [path for path in changed if not matches(replaced, path)]
        reached = self._follow(followed) if followed else {}
        by_name = TestsByName(tests)
        for path in followed:
            if is_source(path) or not self._is_untested(path):
                for test in by_name.of(path):
                    if test not in self.reasons or self.reasons[test].by == "doubt":
                        self.reasons[test] = Reason("name", path)
        held = self._add_zones(changed, reached)
        if not self.doubts:
            self._doubt_unreached(followed, reached, held, by_name)

    @cached_property
    def _graph(self) -> Graph:
        return build_graph(self._tree, self._cache)

    def _doubt(self, files: Sequence[str], why: str) -> None:
        if files:
            self.doubts.append(f"{why}: {listing(files)}")

    def _is_untested(self, path: str) -> bool:
        return matches(self._rules.untested, path) or matches(file_kinds.UNTESTED, path)

    def _doubt_setup(self, changed: Sequence[str]) -> None:
        named = [path for path in changed if matches(self._rules.picks_all, path)]
        self._doubt(named, "`impact.picks_all` names a changed file")
        rest = sorted({path for path in changed if not self._is_untested(path)} - {*named})
        needs = [path for path in rest if matches(file_kinds.DEPENDENCIES, path)]
        self._doubt(needs, "the dependencies or the project's settings changed")
        setup = (*file_kinds.TEST_SETUP, *CONFIGURATION_PATTERNS)
        loaded = [path for path in rest if matches(setup, path) and path not in needs]
        self._doubt(loaded, "the set-up of the tests changed")
        self._doubt([p for p in rest if self._tree.kind(p) == "submodule"], "a submodule changed")

    def _doubt_doctests(self, subject: Subject, changed: Sequence[str]) -> None:
        """A document that the check runs is a test, though not by its name."""
        documents = [path for path in changed if matches(file_kinds.DOCUMENTS, path)]
        if not documents:
            return
        check = subject.settings.get(REPOSITORY_CHECK)
        options = [
            *root_pytest_settings(self._tree).addopts,
            self._rules.command or "",
            check.value.command if check and not check.problems else "",
        ]
        if "doctest" in " ".join(options):
            examples = [path for path in documents if ">>>" in (text_of(self._tree, path) or "")]
            self._doubt(examples, "the check runs doctests, and a document with some changed")

    def _follow(self, changed: Sequence[str]) -> Mapping[str, str]:
        reached = self._graph.reached_from(changed)
        for test in self._tests & reached.keys():
            *through, source = _trail(reached, test) or [test]
            self.reasons.setdefault(test, Reason("graph", source, through))
        # A file whose imports cannot be read may use any module of its language.
        code = (path for path in changed if is_source(path) and path not in self._tests)
        of_language = {
            path.endswith(PYTHON_ENDINGS): path for path in code if not self._is_untested(path)
        }
        unsure = [
            path for path in self._graph.in_doubt if path.endswith(PYTHON_ENDINGS) in of_language
        ]
        guessed = self._graph.reached_from(unsure) if unsure else {}
        for test in (self._tests & guessed.keys()) - self.reasons.keys():
            through = _trail(guessed, test)
            source = of_language[(through[-1] if through else test).endswith(PYTHON_ENDINGS)]
            self.reasons[test] = Reason("doubt", source, through)
        return reached

    def _add_zones(self, changed: Sequence[str], reached: Mapping[str, str]) -> set[str]:
        """Add the zones' tests, and return the changed files for which a zone answers."""
        held = set[str]()
        for name, zone in self._rules.zones.items():
            if not zone.tests:
                continue
            own = [path for path in changed if matches(zone.paths, path)]
            # An adding zone says that its tests depend on its files, and so on what they import.
            inside = own or [p for p in reached if not zone.replace and matches(zone.paths, p)]
            if not inside:
                continue
            tests = [test for test in self._tests if matches(zone.tests, test)]
            if not tests:
                self.doubts.append(f"the tests of zone {name} are not there")
            source = inside[0] if own else _trail(reached, inside[0])[-1]
            for test in tests:
                self.reasons.setdefault(test, Reason("zone", source, zone=name))
            held.update(own)
        return held

    def _doubt_unreached(
        self, changed: list[str], reached: Mapping[str, str], held: set[str], by_name: TestsByName
    ) -> None:
        """A file that no test is known to use may be loaded in a way that cannot be read."""
        files = self._tree.files
        has_code = any(is_source(path) and path in files for path in changed)

        def is_answered(path: str) -> bool:
            if path in held or path in self._tests or self._is_untested(path):
                return True
            if is_source(path):
                # Whatever imported a deleted module has changed with it, or is reached.
                return path not in files and (has_code or is_test_name(path))
            return bool(by_name.of(path)) and (
                file_kinds.is_other_code(path) or path.endswith(".snap")
            )

        waiting = {path for path in changed if not is_answered(path)}
        waiting -= {reason.file for reason in self.reasons.values() if reason.by == "graph"}
        zoned = [p for zone in self._rules.zones.values() if zone.tests for p in zone.paths]
        walked = 0
        # A walk credits each test to its nearest changed file, so the others are walked again.
        while waiting:
            ends = (p for p in reached if p in self._tests or (zoned and matches(zoned, p)))
            used = {path for end in ends for path in _trail(reached, end)} & waiting
            if walked and not used:
                self._doubt(sorted(waiting), "no test is known to use")
                return
            if walked > _MAX_WALKED and waiting - used:
                self.doubts.append("the change is too wide to follow file by file")
                return
            if waiting := waiting - used:
                reached = self._graph.reached_from(waiting)
                walked += len(reached)


def _trail(reached: Mapping[str, str], path: str) -> list[str]:
    """List the files from the one that `path` uses to the changed one."""
    trail = []
    while (through := reached[path]) != path:
        trail.append(path := through)
    return trail
