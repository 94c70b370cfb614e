"""Run a change's tests with the repository's own check, and learn their times."""

import asyncio
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import structs

from agister.common.durations import show_duration
from agister.common.errors import AgisterError, BadValue
from agister.common.processes.signals import cancel_at_stop_signal
from agister.common.text import count, one_line
from agister.engine.check_start.model import read_small
from agister.engine.narrowing.quick import Narrowed, narrow, runners_in, takes_tests, with_reports
from agister.engine.programs import Programs
from agister.guards.impact.cache import times_file
from agister.guards.impact.finding_tests import find_tests
from agister.guards.impact.model import NOT_AS_STAGED, TESTS_FAILED, Impact, TestRun
from agister.guards.impact.pytest_settings import pytest_settings
from agister.guards.impact.selection import REPOSITORY_CHECK
from agister.guards.impact.times import Timing, learn_times, timings_in
from agister.guards.report import status_of
from agister.guards.subject import Subject
from agister.guards.tree import links_as_files
from agister.operations.impact.counting import PRINTED_COUNTS, copied, ran_no_test
from agister.operations.setting_up.detect_test_command import detect_test_command
from agister.supervisor.process import Program

_SET_COMMAND = 'set `impact.command` in .agister/guards.yaml to one that takes the tests as "$@"'


def run_tests(subject: Subject, impact: Impact, home: Path, *, output: int, staged: bool) -> Impact:
    """Run the picked tests, with their stdout on the descriptor `output`."""
    is_whole = impact.all and not impact.left_out
    if not (impact.tests or is_whole):
        return _not_run(impact, "no test was run")
    root = subject.tree.root
    check, env = _check_of(subject)
    needs_list = not is_whole or takes_tests(check)
    narrowed = narrow(check, root, impact.tests, reports=True) if needs_list else None
    if narrowed is None:
        if impact.left_out:
            cause = f"`{one_line(check)}` cannot be told which tests to run"
            raise AgisterError(cause, _SET_COMMAND, "leave out --budget")
        is_whole, narrowed = True, Narrowed(with_reports(check, root), impact.tests)
    elif not (narrowed.tests or is_whole):
        return _not_run(impact, f"`{one_line(check)}` runs none of them, so no test was run")
    commands = runners_in(check, root)
    runners = [name for name in commands if name] if is_whole else narrowed.runners
    with tempfile.TemporaryDirectory(prefix="agister-impact-") as name:
        scratch, started = Path(name), time.monotonic()
        with ExitStack() as stack:
            out, err = output, 2
            if PRINTED_COUNTS.keys() & runners:
                out = stack.enter_context(copied(out, scratch / "printed.out"))
                err = stack.enter_context(copied(err, scratch / "printed.err"))
            code = _run(narrowed.command, root, env, scratch, (out, err))
        seconds = time.monotonic() - started
        timings = _timings(subject, scratch)
        is_empty = ran_no_test(scratch, runners)
    # Another command of a whole check may have run tests.
    if is_empty and not code and (not is_whole or (commands and all(commands))):
        return _not_run(impact, f"`{one_line(check)}` runs none of them, so no test was run")
    learn_times(times_file(home, subject.repository), timings)
    failed = sorted(test for test, timing in timings.items() if timing.failed)
    others = sorted({*impact.tests} - {*narrowed.tests})
    run = TestRun(narrowed.command, code, round(seconds, 3), is_whole, failed, others)
    stored = subject.tree.stored
    links = links_as_files(subject.tree.root, (p for p in stored if stored[p].kind == "link"))
    differs = any(p not in links or links[p].read() != stored[p].read() for p in stored)
    return _with_run(impact, run, differs=staged and differs)


def _not_run(impact: Impact, why: str) -> Impact:
    return structs.replace(impact, status="skipped", summary=f"{impact.summary}; {why}")


def _check_of(subject: Subject) -> tuple[str, dict[str, str]]:
    document = subject.settings.get(REPOSITORY_CHECK)
    if document and document.problems:
        raise AgisterError("\n".join(map(str, document.problems)))
    declared = document.value.env if document else {}
    command = subject.rules.impact.command or (
        document.value.command if document else detect_test_command(subject.tree.root)
    )
    if not command:
        raise AgisterError(f"{subject.tree.root} has no test command", _SET_COMMAND)
    # A value with ${...} comes from a run, and this is none.
    return command.strip(), {name: text for name, text in declared.items() if "${" not in text}


def _run(
    command: str, root: Path, declared: Mapping[str, str], scratch: Path, outputs: tuple[int, int]
) -> int:
    programs = Programs(root)
    env = {**programs.env, **declared, "PWD": str(root)}
    report = scratch / "junit"
    env |= {
        "AGISTER_JUNIT": str(report),
        "PYTEST_ADDOPTS": _pytest_options(command, root, env.get("PYTEST_ADDOPTS", ""), report),
        "PYTHONDONTWRITEBYTECODE": "1",
        "COVERAGE_FILE": str(scratch / "coverage"),
    }
    script = scratch / "tests.sh"  # a long list of tests would not fit in one argument
    script.write_bytes(os.fsencode(command))
    program = Program(("/bin/sh", str(script)), root, env, streams=(subprocess.DEVNULL, *outputs))

    async def run() -> int:
        task = asyncio.ensure_future(
            programs.executor.run(program, programs.run_id, asyncio.Event(), None, None)
        )
        cancel_at_stop_signal(task)
        code = (await task).code
        return 1 if code is None else code

    try:
        return asyncio.run(run())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


def _pytest_options(command: str, root: Path, given: str, report: Path) -> str:
    """Keep pytest's cache out of the worktree, and get a report from one that a script starts."""
    settings = pytest_settings(lambda name: read_small(root / name))
    options = [] if "AGISTER_JUNIT" in command else [f"--junitxml={report}"]
    # Without that plugin the option is unknown, which strict settings make an error.
    if "no:cacheprovider" not in " ".join([command, given, *settings.addopts]):
        options += ["-o", f"cache_dir={report.with_name('pytest')}"]
    return f"{shlex.join(options)} {given}".strip()


def _timings(subject: Subject, scratch: Path) -> dict[str, Timing]:
    tests = find_tests(subject.tree, subject.rules.impact)
    timings: dict[str, Timing] = {}
    for report in sorted(scratch.glob("junit*")):
        with suppress(BadValue):  # the exit code is the verdict, and a report only adds to it
            timings |= timings_in(report, tests, subject.tree.root)
    return timings


def _with_run(impact: Impact, run: TestRun, *, differs: bool) -> Impact:
    issues = list(impact.issues)
    if differs:
        message = "the tests ran on the worktree, which has changes that are not staged"
        issues.append(NOT_AS_STAGED.at("", 0, message, "stage those too, or set them aside"))
    if run.exit_code:
        fix = "mend the cause, which the output above shows"
        issues += [TESTS_FAILED.at(test, 0, "a test in it failed", fix) for test in run.failed]
        if not run.failed:
            issues.append(TESTS_FAILED.at("", 0, "the test command failed", fix))
    ran = count(len(impact.tests) - len(run.not_in_check), "test file")
    verdict = f"exited {run.exit_code}" if run.exit_code else "passed"
    what = "the whole check" if run.whole else f"the run of {ran}"
    summary = f"{impact.summary}; {what} {verdict} in {show_duration(run.seconds)}"
    return structs.replace(
        impact, run=run, issues=issues, status=status_of(issues), summary=summary
    )
