"""`verify.quick`: choose the tests to run before the full check, and judge their failure.

A failure costs a paid turn, so it counts only where the full check would have failed too.
"""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from agister.common.errors import AgisterError
from agister.common.log_text import plain
from agister.engine.context import RunContext
from agister.engine.guarding.kept_rules import subject_of
from agister.engine.narrowing.quick import narrow
from agister.guards.impact.assess import assess
from agister.guards.impact.cache import cache_folder
from agister.plan.resolved import ResolvedProcess

_MAX_COMMAND = 100_000  # Linux takes 128 KiB in one argument
# How the runners report a failing test. A coverage bound or a wrong option is worded otherwise.
_FAILING_TEST = re.compile(
    r"(?m)^[^\w\n]*(?:FAILED\b|FAIL\b(?! Required)|ERROR \S+\.py\b|not ok \d|fail [1-9])"
    r"|\b[1-9]\d* (?:failed|failing|errors? in)\b"
)
_OF_A_FAILURE = re.compile(r"(?i)\b(?:fail|error|not ok|test at|location)")


class Picked(NamedTuple):
    tests: int
    command: str | None = None
    unused: str | None = None  # why there is no command


class QuickTests:
    def __init__(self, run: RunContext, work: ResolvedProcess) -> None:
        assert work.verification
        self._run = run
        self._work = work
        self._check = work.verification.command
        self._last_content: str | None = None
        self._failures = ""  # the lines about them in the last full check's log

    def pick(self, before: str, content: str) -> Picked:
        """Narrow the check to the tests that the change can reach. The disk holds `content`."""
        if content == self._last_content:  # the agent may have found the failure none of its own
            return Picked(0, unused="nothing has changed since the last attempt")
        self._last_content = content
        try:
            return self._pick(self._run.workspace.changed(before, content))
        except AgisterError as error:
            return Picked(0, unused=f"the tests could not be picked: {error.cause}")

    def _pick(self, changed: list[str]) -> Picked:
        subject = subject_of(self._run, self._work)
        impact = assess(subject, changed, cache_folder(self._run.store.home, subject.repository))
        tests, root = impact.tests, subject.repository.root
        if impact.all:
            return Picked(len(tests), unused=f"all tests are picked: {impact.why_all[0]}")
        if not tests:
            return Picked(0, unused="the change reaches no test")
        if len(tests) == impact.total_tests:
            return Picked(len(tests), unused="the change reaches every test")
        found = narrow(self._check, root, tests)
        if found is None and (own := subject.rules.impact.command):
            # Only its log shows which tests a check like this one runs.
            if not (known := [test for test in tests if self._failed_in_full(test)]):
                return Picked(len(tests), unused="no picked test has failed in the full check")
            found = narrow(own, root, known)
        if found is None:
            fix = "set impact.command in guards.yaml to a command that can"
            return Picked(len(tests), unused=f"the check cannot be told which tests to run; {fix}")
        if not found.tests:
            return Picked(len(tests), unused="the check runs none of the picked tests")
        if len(found.command.encode(errors="replace")) > _MAX_COMMAND:
            return Picked(len(tests), unused="the picked tests are too many for one command")
        return Picked(len(found.tests), found.command)

    def _failed_in_full(self, test: str) -> bool:
        """A runner names a file by its path from some folder, or as a module."""
        path = PurePosixPath(test)
        as_file = rf"(?<![\w.-]){re.escape(path.name)}(?!\w)"
        return bool(re.search(rf"{as_file}|[(.]{re.escape(path.stem)}\.", self._failures))

    def note_full_failure(self, log: str) -> None:
        self._failures = "\n".join(filter(_OF_A_FAILURE.search, plain(log).splitlines()))

    @staticmethod
    def shows_a_failing_test(log: str) -> bool:
        return bool(_FAILING_TEST.search(plain(log)))
