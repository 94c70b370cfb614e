"""Run a task's grader, or one of its named checks, on the copy."""

import os
import re
import shlex
import tempfile
from pathlib import Path
from typing import NamedTuple

from agister.common.durations import show_duration
from agister.common.errors import BadValue, RunError
from agister.common.files import MIB, write_atomically
from agister.common.log_text import plain
from agister.common.secrets.redactor import Redactor
from agister.common.text import listing, one_line
from agister.common.threads import in_thread
from agister.engine.check_start.model import Obstacle
from agister.engine.check_start.obstacles import obstacle_after, obstacle_before
from agister.engine.limits import Limits
from agister.experiments.grading import junit
from agister.experiments.grading.base_trial import read_trial
from agister.experiments.grading.commands import deciding_script
from agister.experiments.grading.copy import GradingCopy
from agister.experiments.grading.protected import Protected
from agister.experiments.model import CheckResult, FrozenTask
from agister.runtimes.protocol import exit_in_words
from agister.supervisor.capture import BoundedLog
from agister.supervisor.process import Exit, Program

GRADER = "grader"
_MAX_LOG = 2 * MIB
_TAIL = 4096
_LOAD_SECONDS = 60


class Checked(NamedTuple):
    result: CheckResult
    failure: str | None
    obstacle: Obstacle | None  # what keeps it from starting, whatever an attempt does
    lacked: str | None  # its deciding script, if there was none


class Checks:
    """Runs the commands of one task, and leaves their logs in an attempt's folder."""

    def __init__(
        self, copy: GradingCopy, task: FrozenTask, protected: Protected, folder: Path
    ) -> None:
        self._copy, self._task, self._protected, self._folder = copy, task, protected, folder
        self._redact = Redactor(os.environ).redact_all
        self._probe = copy.programs.probe_runner(Limits())
        self.results: dict[str, junit.Result] = {}  # of the grader's report
        self.adds_a_skip = False  # the attempt's code, once it is in the copy

    @property
    def commands(self) -> list[tuple[str, str]]:
        return [(GRADER, self._task.grader.command), *self._task.checks.items()]

    async def obstacle_before(self, command: str) -> Obstacle | None:
        root, env = self._copy.root, self._copy.programs.env
        return await in_thread(lambda: obstacle_before(command, root, env, self._probe))

    async def run(self, number: int) -> Checked:
        """Run one of `commands`. Raises RunError if its sandbox fails."""
        (name, command), root = self.commands[number], self._copy.root
        what = f"the check {name}" if number else "the grader"
        report = self._new_report()
        env = self._copy.programs.env_for(name, self._variables(command, report))
        output = BoundedLog(_MAX_LOG)
        with Limits().narrowed(timeout=self._task.grader.timeout) as limits:
            program = Program(["/bin/sh", "-c", command], root, env)
            enclosure = self._copy.enclosure(report.parent)
            ended = await self._copy.programs.run(program, limits, output.feed, None, enclosure)
        text = output.text(self._redact)
        log = (
            f"check-{number}-{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:60]}.log"
            if number
            else "grader.log"
        )
        shown = text.replace(f"{root}/", "")
        write_atomically(self._folder / log, shown.encode())
        stop = limits.reason if ended.stopped else None
        if stop and stop.kind not in ("timeout", "command"):
            raise stop
        failure = self._failure(what, ended, stop)
        detail = one_line(plain(shown[-_TAIL:]).strip().rpartition("\n")[2], 120)
        if number == 0:
            in_report = self._report_failure(command, report)
            failure = failure or in_report
            detail = self._named(self._failed_tests()) or detail
        if ended.code and not stop and detail:
            failure = f"{failure}: {detail}"
        obstacle = None
        if (code := ended.code) and not stop:
            obstacle = await in_thread(
                lambda: obstacle_after(command, root, env, code, text, (), self._probe)
            )
        obstacle = obstacle if obstacle and self._is_lasting(obstacle) else None
        result = CheckResult(
            name=name,
            command=command,
            passed=failure is None,
            exit_code=None if stop else ended.code,
            log=log,
            timed_out=bool(stop and stop.kind == "timeout"),
            cannot_start=obstacle.reason if obstacle else None,
        )
        script = deciding_script(command)
        lacked = script if script and not os.path.lexists(root / script) else None
        return Checked(result, failure, obstacle, lacked)

    async def exits_0(self, argv: list[str]) -> bool:
        """Run a program as the grader is run, and say whether it ended with 0."""
        report = self._new_report()
        env = self._copy.programs.env_for(GRADER, {junit.VARIABLE: str(report)})
        if self._copy.programs.executor.locate(argv[0], env) is None:
            return False
        program, enclosure = (
            Program(argv, self._copy.root, env),
            self._copy.enclosure(report.parent),
        )
        with Limits().narrowed(timeout=min(self._task.grader.timeout, _LOAD_SECONDS)) as limits:
            ended = await self._copy.programs.run(program, limits, lambda _: None, None, enclosure)
        return ended.code == 0 and not ended.stopped

    def _new_report(self) -> Path:
        """Its folder is made only now and named at random, so that no report can wait there."""
        return Path(tempfile.mkdtemp(dir=self._copy.scratch)) / junit.REPORT

    def _is_lasting(self, obstacle: Obstacle) -> bool:
        """Whether no attempt could remove it, as one could by writing a missing program."""
        if obstacle.module or not obstacle.files:
            return obstacle.certain
        return self._protected.covers(obstacle.files[-1])

    def _failure(self, what: str, ended: Exit, stop: RunError | None) -> str | None:
        if stop and stop.kind == "timeout":
            return f"{what} reached its timeout of {show_duration(self._task.grader.timeout)}"
        if stop:
            return f"{what} was stopped: {stop.cause}"
        if ended.code != 0:
            return f"{what} {exit_in_words(ended.code)}"
        return f"{what} left processes that could not be ended" if ended.survivors else None

    def _variables(self, command: str, report: Path) -> dict[str, str]:
        variables = {junit.VARIABLE: str(report)}
        if self._protected.reporting(command) == "pytest":
            options = self._copy.programs.env.get("PYTEST_ADDOPTS", "")
            variables["PYTEST_ADDOPTS"] = f"{options} --junitxml={shlex.quote(str(report))}".strip()
        return variables

    def _report_failure(self, command: str, report: Path) -> str | None:
        """Keep the grader's report, and say why it shows no pass."""
        wanted = self._task.grader.tests
        is_required = bool(wanted or self._protected.reporting(command))
        if not (is_required or os.path.lexists(report)):
            return None
        try:
            # Node names a test by its file's whole path, which differs in each copy.
            data = junit.report_bytes(report).replace(os.fsencode(f"{self._copy.root}/"), b"")
            self.results = results = junit.results_in(data)
        except BadValue as error:
            return f"the grader's report in ${junit.VARIABLE} {error.cause}"
        write_atomically(self._folder / junit.REPORT, junit.redacted(data, self._redact))
        others = junit.not_passed(wanted, results) if wanted else self._failed_tests()
        if not wanted and (base := read_trial(self._protected.bundle, self._task)):
            is_pytest = self._protected.reporting(command) == "pytest"
            others |= base.evaded(results, names_hold=is_pytest, adds_a_skip=self.adds_a_skip)
        if others:
            return self._named(others)
        return (
            None if "passed" in results.values() else "the grader's report has no test that passed"
        )

    def _failed_tests(self) -> dict[str, str]:
        return {test: result for test, result in self.results.items() if result == "failed"}

    def _named(self, tests: dict[str, str]) -> str | None:
        named = listing((f"{one_line(test, 100)} ({result})" for test, result in tests.items()), 3)
        return self._redact(f"these tests did not pass: {named}") if tests else None
