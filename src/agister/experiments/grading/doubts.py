"""Warn of a grader that may misjudge every attempt, where its trial cannot tell."""

import re
from collections.abc import Iterator

from agister.common.text import listing, one_line
from agister.experiments.bundle import Bundle
from agister.experiments.grading import junit
from agister.experiments.grading.base_trial import BaseTrial, read_trial
from agister.experiments.grading.protected import Protected
from agister.experiments.model import ExperimentPlan, FrozenTask
from agister.guards.test_names import is_test_path

_LOADS_CODE = re.compile(
    r"(?m)\b(?:python|pytest|tox|nox|node|npm|npx|pnpm|yarn|deno|bun|ruby|rake|rspec|perl|php"
    r"|lua|go|cargo|mvn|gradle|dotnet|mix|make|bats|source)[\d.w]*\b|(?:^|[;&|])[ \t]*\. "
)
# Its arguments may be named like a program, as in `test -f go.mod`, up to where it may start one.
_ONLY_READS = re.compile(
    r"(?m)(?:^|(?<=[;&|]))[ \t]*(?:! )?(?:test|\[|grep|cmp|diff|ls|wc) [^;&|`(\n]*"
)
_FILE_NAME = re.compile(r".*\w\.\w+|[A-Z]\w*file")
_LONGEST_NAME = 255
_INSTALLS_A_COPY = re.compile(r"""\bpip3? install (?:(?!-e\b|--editable)\S+ )*["']?\.(?![\w./])""")


def doubts_about(bundle: Bundle, plan: ExperimentPlan) -> Iterator[str]:
    by_exit_code = []
    for task in plan.sealed.tasks:
        protected = Protected(bundle, task)
        if _may_be_exited(task, protected):
            by_exit_code.append(task.name)
        if task.name not in plan.origin.solutions:
            trial = read_trial(bundle, task) or BaseTrial()
            yield from (f"task {task.name}: {each}" for each in _of_task(task, protected, trial))
    if by_exit_code:
        yield (
            f"only an exit code grades {listing(by_exit_code, 3)}: code that the grader calls in "
            "its own process can exit 0 for it; if there is such code, list `grader.tests`"
        )


def _may_be_exited(task: FrozenTask, protected: Protected) -> bool:
    command = task.grader.command
    if task.grader.tests or protected.reporting(command):
        return False
    texts = (command, *protected.scripts_of(command).values())
    return any(_LOADS_CODE.search(_ONLY_READS.sub("", text)) for text in texts)


def _of_task(task: FrozenTask, protected: Protected, trial: BaseTrial) -> Iterator[str]:
    if trial.timed_out:
        yield "grading the base reached `grader.timeout`; raise that unless a fix makes it faster"
    # A name without a class stands for a file that could not be loaded, whose tests are unknown.
    if trial.results and all("::" in test for test in trial.results):
        lacking = junit.not_passed(task.grader.tests, trial.results)
        if unknown := [one_line(test, 100) for test in lacking if lacking[test] == "missing"]:
            yield f"the base's report lacks {listing(unknown, 3)}; check `grader.tests`"
    if task.setup and _INSTALLS_A_COPY.search(task.setup):
        yield "`setup` installs a copy of the base, which may be what is graded; install with -e"
    words = {w.rstrip(".") for text in task.text.values() for w in re.findall(r"[\w./-]+", text)}
    named = {word for word in words if len(word) <= _LONGEST_NAME and _FILE_NAME.fullmatch(word)}
    put_back = {name for name in named if protected.covers(name) and not _is_test(name, protected)}
    if put_back:
        yield (
            f"its text names {listing(sorted(put_back), 3)}, where grading drops any change; "
            "list in `grader.keep` what the task is to change"
        )


def _is_test(name: str, protected: Protected) -> bool:
    """A brief often names the tests that are to pass."""
    return is_test_path(name) or name in protected.scripts
