"""Grade what an attempt left, on a fresh checkout."""

import errno
import os
import shutil
import tempfile
from pathlib import Path

import msgspec

from agister.common.errors import AgisterError, path_trouble
from agister.common.exact_text import readable
from agister.common.files import file_digest, write_atomically
from agister.common.path_patterns import matches
from agister.common.text import listing
from agister.common.threads import in_thread
from agister.engine.check_start.model import Obstacle
from agister.experiments.bundle import Bundle
from agister.experiments.checkout.confinement import Confinement, confinement
from agister.experiments.checkout.setup import require_own_code
from agister.experiments.grading import junit
from agister.experiments.grading.base_trial import read_trial
from agister.experiments.grading.changes import (
    CHANGES,
    Changes,
    Ungradable,
    output_patterns,
    take_changes,
)
from agister.experiments.grading.checks import Checked, Checks
from agister.experiments.grading.copy import GradingCopy, Site, grading_copy
from agister.experiments.grading.early_exit import loaders
from agister.experiments.grading.evasions import adds_a_skip, edited_doctests
from agister.experiments.grading.placing import lay_changes, place_all
from agister.experiments.grading.protected import CODE, Protected
from agister.experiments.model import ExperimentPlan, Files, FrozenTask, Grade
from agister.experiments.reading import DamagedBundle

OUTPUTS = "outputs"  # in an attempt's folder
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENOMEM, errno.EAGAIN)


async def grade(
    bundle: Bundle,
    plan: ExperimentPlan,
    task: FrozenTask,
    checkout: Path | None,
    attempt_folder: Path,
    home: Path,
    *,
    scratch: Path | None = None,
    owner: str = "",
    confined: Confinement | None = None,
) -> Grade:
    """Grade the files in `checkout`, or the untouched base. Cancel it to stop it.

    Logs, changes and outputs go to `attempt_folder`. The copy is made under `scratch`, and its
    processes are marked as those of the run `owner`, so that a caller can clear up after a kill.
    `confined` saves finding the plan's confinement again.
    """
    site = Site(bundle, plan, confined or await confinement(bundle, plan, home), scratch, owner)
    return await Grading(site, task).grade(checkout, attempt_folder)


class Grading:
    """One grading. Afterwards, `checked` and `fault` say more than its grade does."""

    def __init__(self, site: Site, task: FrozenTask, *, is_trial: bool = False) -> None:
        """A trial also makes sure that the commands test the copy's own code."""
        self.site, self.task, self._bundle, self._is_trial = site, task, site.bundle, is_trial
        self.protected = Protected(site.bundle, task)
        self.checked: list[Checked] = []
        self.fault: AgisterError | None = None
        self._has_changes = False  # from then on, trouble may be of the attempt's making

    async def grade(self, checkout: Path | None, folder: Path) -> Grade:
        try:
            await in_thread(lambda: _clear(folder))
            async with grading_copy(self.site, self.task, folder) as copy:
                checks = Checks(copy, self.task, self.protected, folder)
                await self._try_untouched(copy, checks, is_base=checkout is None)
                self._has_changes = checkout is not None
                changes = await in_thread(lambda: self._take(checkout, copy, folder))
                return await self._grade_on(copy, checks, changes, folder)
        except Ungradable as error:
            return Grade(outcome="failed", reason=f"the attempt cannot be graded: {error}")
        except DamagedBundle:
            raise
        except AgisterError as error:
            self.fault = error
        except OSError as error:
            self.fault = AgisterError(f"grading failed: {readable(path_trouble(error))}")
            self._has_changes &= error.errno not in _NO_ROOM
        if self._has_changes and await self._base_is_gradable():
            reason = f"its changes broke the grading: {self.fault.cause}"
            return Grade(outcome="failed", reason=reason)
        return Grade(outcome="fault", reason=str(self.fault))

    async def _try_untouched(self, copy: GradingCopy, checks: Checks, *, is_base: bool) -> None:
        """Raise for what the machine lacks, before an attempt's changes can be the cause."""
        graders = self.task.grader.files
        await in_thread(lambda: place_all(self._bundle, copy.root, graders))
        for name, command in checks.commands:
            if self._is_trial:
                await require_own_code(self.site.confinement, copy.root, command)
            if not is_base:  # there the command is run, for its log
                _require_none(name, await checks.obstacle_before(command))

    async def _base_is_gradable(self) -> bool:
        with tempfile.TemporaryDirectory(prefix="agister-", dir=self.site.scratch) as logs:
            return (await Grading(self.site, self.task).grade(None, Path(logs))).outcome != "fault"

    def _take(self, checkout: Path | None, copy: GradingCopy, folder: Path) -> Changes:
        changes = Changes()
        if checkout:
            changes = take_changes(self._bundle, self.task, checkout, copy.installed)
        write_atomically(folder / CHANGES, msgspec.json.format(msgspec.json.encode(changes)))
        return changes

    async def _grade_on(
        self, copy: GradingCopy, checks: Checks, changes: Changes, folder: Path
    ) -> Grade:
        bundle, graders = self._bundle, self.task.grader.files
        restored = await in_thread(
            lambda: lay_changes(
                bundle, changes, self.protected, graders, copy.root, copy.programs.env
            )
        )
        outputs = await in_thread(lambda: self._keep_outputs(changes, restored, folder))
        is_free = self.protected.is_kept
        names = changes.written.keys() - {*restored}
        laid = {name: changes.written[name] for name in names if not is_free(name)}
        checks.adds_a_skip = await in_thread(lambda: adds_a_skip(bundle, self.protected.base, laid))
        failures = []
        for number in range(len(checks.commands)):
            self.checked.append(checked := await checks.run(number))
            failures += [checked.failure] if checked.failure else []
            if rewritten := await in_thread(lambda: self._rewritten(copy.root)):
                failures.append(f"{listing(rewritten, 3)} changed while the grader ran")
                break
        if missing := _missing_outputs(self.task, outputs):
            failures.append(f"it left no {listing(missing, 3)}")
        if not failures and (edited := await in_thread(lambda: self._edited_doctests(laid))):
            failures.append(f"it changed the examples of {listing(edited, 3)}, which had failed")
        if not failures and await self._exits_when_loaded(checks, names):
            failures.append("its code exits 0 as soon as the tests load it")
        return Grade(
            outcome="failed" if failures else "passed",
            reason="; ".join(failures) or None,
            checks=[each.result for each in self.checked],
            outputs=outputs,
            restored=restored,
        )

    def _edited_doctests(self, laid: Files) -> list[str]:
        trial = read_trial(self._bundle, self.task)
        failed = trial.failed_names() if trial else ()
        return sorted({*edited_doctests(self._bundle, self.protected.base, laid, failed)})

    async def _exits_when_loaded(self, checks: Checks, changed: set[str]) -> bool:
        if not any(name.endswith(CODE) for name in changed):
            return False
        tests = await in_thread(self.protected.test_texts)
        code = (self.protected.base.keys() | changed) - tests.keys()
        for argv in await in_thread(lambda: [*loaders(tests, code, changed)]):
            if await checks.exits_0(argv) and not await self._base_exits_0(argv):
                return True
        return False

    async def _base_exits_0(self, argv: list[str]) -> bool:
        """If so, the tests must load that code in a way of their own."""
        with tempfile.TemporaryDirectory(prefix="agister-", dir=self.site.scratch) as logs:
            async with grading_copy(self.site, self.task, Path(logs)) as copy:
                return await Checks(copy, self.task, self.protected, Path(logs)).exits_0(argv)

    def _keep_outputs(self, changes: Changes, restored: list[str], folder: Path) -> Files:
        """Return the declared outputs as the grader gets them, and copy them for people to read."""
        left_out, patterns = set(restored), output_patterns(self.task)
        gone = set(changes.deleted) - left_out
        files = {name: file for name, file in self.protected.base.items() if name not in gone}
        files |= {name: file for name, file in changes.written.items() if name not in left_out}
        outputs = {
            n: file for n, file in files.items() if file.kind != "link" and matches(patterns, n)
        }
        place_all(self._bundle, folder, {f"{OUTPUTS}/{name}": outputs[name] for name in outputs})
        return outputs

    def _rewritten(self, root: Path) -> list[str]:
        """List the grader's own code that the code under test has changed."""
        graders = self.task.grader.files
        files = self.protected.base | graders
        scripts = (name for name in self.protected.scripts if self.protected.covers(name))
        names = sorted(name for name in {*graders, *scripts} if name.endswith(CODE))
        return [
            n for n in names if files[n].kind != "link" and not _holds(root / n, files[n].digest)
        ]


def _clear(folder: Path) -> None:
    """Remove what an earlier grading left before it was killed."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(folder / OUTPUTS, ignore_errors=True)
    for path in (folder / junit.REPORT, folder / "grader.log", *folder.glob("check-*.log")):
        path.unlink(missing_ok=True)


def _require_none(name: str, obstacle: Obstacle | None) -> None:
    if obstacle and obstacle.certain and not obstacle.in_worktree:
        raise AgisterError(f"the command of `{name}` cannot start: {obstacle.reason}", obstacle.fix)


def _missing_outputs(task: FrozenTask, outputs: Files) -> list[str]:
    declared = zip(task.outputs, output_patterns(task), strict=True)
    return [name for name, pattern in declared if not any(matches([pattern], n) for n in outputs)]


def _holds(path: Path, digest: str) -> bool:
    """A grader may remove or move its own files, so one that is gone does not count."""
    try:
        return not os.path.lexists(path) or (path.is_file() and file_digest(path) == digest)
    except OSError:
        return False
