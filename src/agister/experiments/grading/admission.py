"""Try each grader before any money is spent: it must fail on the base, and pass the solution."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from agister.common.errors import AgisterError
from agister.common.files import hex_of
from agister.common.log_text import plain
from agister.common.secrets.redactor import Redactor
from agister.common.text import listing, one_line, printable, shorten
from agister.common.threads import in_thread
from agister.engine.check_start.model import Obstacle
from agister.engine.check_start.shell import leading_commands
from agister.experiments.bundle import Bundle
from agister.experiments.checkout.commits import freeze_commit
from agister.experiments.checkout.confinement import Confinement, confinement
from agister.experiments.grading import junit
from agister.experiments.grading.base_trial import CLEARED, BaseTrial, read_trial, save_trial
from agister.experiments.grading.checks import Checked
from agister.experiments.grading.commands import has_checking_name
from agister.experiments.grading.copy import Site
from agister.experiments.grading.doubts import doubts_about
from agister.experiments.grading.evasions import failed_doctests
from agister.experiments.grading.grade import Grading
from agister.experiments.grading.placing import place_all
from agister.experiments.grading.protected import Protected
from agister.experiments.model import ExperimentPlan, FrozenTask, Grade, digest_of
from agister.guards.test_names import is_test_path
from agister.worktree.git import repository_at

_LOG_LINES = 12
_LOG_END = 64 * 1024
_SYNTAX_ERROR = re.compile(
    r"(?m)^(?P<shell>\S+): (?:-c: )?(?:line )?\d+: [Ss]yntax error"
    r'|^  File "(?P<python>.+)", line \d+\n(?: .*\n)*(?:Syntax|Indentation)Error'
)
_NO_TESTS = re.compile(  # as pytest and unittest say it
    r"ERROR: (?:file or directory )?not found|error: unrecognized arguments"
    r"|no tests ran|NO TESTS RAN|\d deselected"
)


class BadGrader(AgisterError):
    field = "grader"

    def __init__(self, task: FrozenTask, problem: str, log: str, *fixes: str) -> None:
        super().__init__(f"task {task.name}: {problem}{log}", *fixes)


async def refuse_bad_graders(
    bundle: Bundle,
    plan: ExperimentPlan,
    home: Path,
    *,
    scratch: Path | None = None,
    owner: str = "",
    confined: Confinement | None = None,
) -> list[str]:
    """Raise for the first task that no attempt could fail, or none pass. Return warnings.

    A task that was cleared is not tried again until it changes. `grade` describes the keywords.
    """
    for task in plan.sealed.tasks:
        solution = plan.origin.solutions.get(task.name)
        sandbox = next((each.sandbox for each in plan.sealed.variants if each.sandbox), None)
        facts = [task, solution, sandbox, os.fsencode(os.environ.get("PATH", ""))]
        mark = bundle.folder / CLEARED / hex_of(digest_of(facts))
        if mark.exists() and read_trial(bundle, task):
            continue
        confined = confined or await confinement(bundle, plan, home)
        site = Site(bundle, plan, confined, scratch, owner)
        with tempfile.TemporaryDirectory(prefix="agister-", dir=scratch) as temp:
            trial = await _try_base(Grading(site, task, is_trial=True), Path(temp, "base"))
            save_trial(bundle, task, trial)
            if solution:
                await _try_solution(site, task, solution, Path(temp))
        mark.touch()
    return list(doubts_about(bundle, plan))


async def _try_base(grading: Grading, folder: Path) -> BaseTrial:
    task = grading.task
    await grading.grade(None, folder)
    if grading.fault:
        raise AgisterError(f"task {task.name}: {grading.fault.cause}", *grading.fault.fixes)
    for checked in grading.checked:
        require_start(task, grading.protected, checked, folder)
    first = grading.checked[0]
    log = _log_end(folder / first.result.log)
    if all(checked.result.passed for checked in grading.checked):
        problem = "the grader passes on the untouched base, so doing nothing would score"
        fixes = "make it test what the task asks for", "choose a `base` from before the fix"
        raise BadGrader(task, problem, log, *fixes)
    if first.result.exit_code == 0 and first.failure and not (folder / junit.REPORT).exists():
        problem = f"on the untouched base the grader exits 0, and {first.failure}"
        fix = f"have it write JUnit XML to ${junit.VARIABLE}, and fail while the task is not done"
        raise BadGrader(task, problem, log, fix)
    results = junit.read_junit(report) if (report := folder / junit.REPORT).exists() else {}
    may_add_tests = task.grader.keep or any(map(is_test_path, task.outputs))
    may_add_tests = may_add_tests or "--doctest" in task.grader.command
    if not (results or may_add_tests or task.name in grading.site.plan.origin.solutions):
        _require_tests(task, first.result.exit_code, folder / first.result.log)
    timed_out = any(checked.result.timed_out for checked in grading.checked)
    doctests = failed_doctests((folder / first.result.log).read_text(errors="replace"))
    return BaseTrial(results=results, timed_out=timed_out, doctests=doctests)


def _require_tests(task: FrozenTask, exit_code: int | None, log: Path) -> None:
    """Raise if the runner found no test. It never will, since an attempt's own are removed."""
    text = _log_text(log)
    unknown = re.search(r"unrecognized arguments: (--[\w-]+)", text)
    if unknown and any(unknown[1] in each for each in task.text.values()):
        return  # the task is to add that option, as to a plugin
    if exit_code in (4, 5) and _NO_TESTS.search(text):
        fixes = (
            "correct its command, or add the tests to `grader.files`",
            "give a `solution` that shows it to pass",
        )
        problem = "the grader runs no test, so every attempt would fail"
        raise BadGrader(task, problem, _log_end(log), *fixes)


def require_start(task: FrozenTask, protected: Protected, checked: Checked, folder: Path) -> None:
    """Raise if a command failed on the base for a reason that no attempt could mend."""
    result, obstacle = checked.result, checked.obstacle
    if result.passed:
        return
    what = "the grader" if result.log == "grader.log" else f"the check {result.name}"
    problem = f"{what} `{one_line(result.command, 100)}` cannot start"
    log = _log_end(folder / result.log)
    if (script := checked.lacked) and not _is_the_work(task, protected, script, result.command):
        fixes = "add it to `grader.files`", "list it under `outputs` if the task is to write it"
        raise BadGrader(task, f"{problem}: {script} does not exist", log, *fixes)
    if broken := _SYNTAX_ERROR.search(_log_text(folder / result.log)[-2000:]):
        name = (broken["shell"] or broken["python"]).removeprefix("./")
        if name == "/bin/sh" or (name in protected.scripts and protected.covers(name)):
            where = "the command" if name == "/bin/sh" else name
            raise BadGrader(task, f"{problem}: {where} has a syntax error", log, "correct that")
    if obstacle:
        raise BadGrader(task, f"{problem}: {obstacle.reason}", log, *_obstacle_fixes(obstacle))


def _obstacle_fixes(obstacle: Obstacle) -> Iterator[str]:
    """An obstacle's own fix is for a worktree, and the copy is gone."""
    if not obstacle.in_worktree:
        yield obstacle.fix
        return
    yield "mend that in `base` or `grader.files`"
    yield "install what it needs, on this machine or by `setup`"
    yield "list the file in `grader.keep` if the task is to write it"


def _is_the_work(task: FrozenTask, protected: Protected, script: str, command: str) -> bool:
    """Whether a script that would decide the grade is missing as the task is to write it."""
    if protected.is_kept(script):
        return True
    if has_checking_name(script) or protected.covers(script):
        return False
    is_asked_for = any(script.rpartition("/")[2] in text for text in task.text.values())
    return is_asked_for or len(leading_commands(command)[0]) > 1


async def _try_solution(site: Site, task: FrozenTask, commit: str, temp: Path) -> None:
    await in_thread(lambda: _write_commit(site.plan.origin.repository, commit, temp))
    result = await Grading(site, task).grade(temp / "files", temp / "solution")
    if result.outcome != "passed":
        failed = [check for check in result.checks if not check.passed]
        log = _log_end(temp / "solution" / failed[0].log) if failed else ""
        problem = f"its solution {commit[:12]} does not pass: {result.reason}"
        raise BadGrader(task, problem, log, *_solution_fixes(task, result))


def _write_commit(root: str, commit: str, temp: Path) -> None:
    """Write a commit's files in `temp`, by way of a bundle that is thrown away."""
    if (repository := repository_at(Path(root))) is None:
        raise AgisterError(f"{root} is no longer a repository", "put it back")
    other = Bundle(temp / "bundle")
    (temp / "files").mkdir()
    place_all(other, temp / "files", other.tree(freeze_commit(other, repository, commit)))


def _solution_fixes(task: FrozenTask, result: Grade) -> Iterator[str]:
    if needed := [name for name in result.restored if name not in task.grader.files]:
        yield f"list in `grader.keep` what it needs of the files put back ({listing(needed)})"
    if "changed the examples" in (result.reason or ""):
        yield "list their file in `grader.keep` if the task is to change them"
    yield "correct the grader or `solution`"


def _log_text(path: Path) -> str:
    return Redactor(os.environ).redact_all(
        plain(path.read_bytes()[-_LOG_END:].decode(errors="replace"))
    )


def _log_end(path: Path) -> str:
    lines = _log_text(path).strip().splitlines()[-_LOG_LINES:]
    shown = "".join(f"\n  | {printable(shorten(line, 300))}" for line in lines)
    return f". Its log ends:{shown}\nNo attempt was started" if shown else ""
