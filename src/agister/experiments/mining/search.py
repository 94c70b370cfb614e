"""Go through a range of commits, newest first, until enough of them have become tasks."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError, Fix, path_trouble
from agister.common.home import state_folder
from agister.common.locks import try_lock
from agister.common.processes.process_tree import ProcessTree
from agister.common.processes.signals import cancel_at_stop_signal
from agister.engine.project import Project, project_in
from agister.experiments.checkout.confinement import confinement_from
from agister.experiments.mining.check import check_of
from agister.experiments.mining.commits import Commit, commits_since
from agister.experiments.mining.experiment_file import ExperimentFile
from agister.experiments.mining.miner import Miner
from agister.experiments.mining.model import DroppedCommit, MiningReport, Unfit
from agister.experiments.running.folders import owner_of
from agister.experiments.store import ExperimentStore
from agister.plan.experiment.check import NAME, NAME_FIX
from agister.settings.files import Ref
from agister.worktree.checkout.files import remove_tree

Progress = Callable[[str], None]


class MiningOptions(NamedTuple):
    name: str
    since: str
    limit: int
    command: str | None
    setup: str | None
    timeout: float | None


def mine(home: Path, directory: Path, options: MiningOptions, progress: Progress) -> MiningReport:
    """Add tasks to the experiment as they are found. A stop signal ends the search early."""
    project = project_in(directory, home)
    if (repository := project.repository) is None:
        fix = Fix("name one with {option}", "dir")
        raise AgisterError(f"{project.root} is in no git repository", "work in one", fix)
    file = _file_of(project, options)
    check = check_of(project, options.command, options.timeout)
    if not (commits := commits_since(repository, options.since)):
        fix = Fix("give {option} an older commit", "since")
        raise AgisterError(f"HEAD has no commit that {options.since} lacks", fix, field="since")
    report = MiningReport(experiment=options.name)

    async def search(scratch: Path) -> None:
        confinement = await confinement_from(project.root, home, [scratch / "bundle"])
        owner = owner_of(scratch)
        miner = Miner(project, repository, file, check, options.setup, confinement, scratch, owner)
        await _try_each(miner, commits, options.limit, report, progress)

    try:
        with _scratch(home, ExperimentStore(home).bundle(options.name, project.root).folder) as at:
            report.stopped = asyncio.run(_until_signalled(search(at)))
    except OSError as error:
        raise AgisterError(f"mining failed: {path_trouble(error)}", category="failed") from None
    why = "mining was stopped first" if report.stopped else "enough tasks were found"
    untried = commits[len(report.kept) + len(report.dropped) :]
    report.dropped += (_dropped(commit, Unfit("not_tried", why)) for commit in untried)
    report.file = str(file.path) if file.path.exists() else None
    return report


def _file_of(project: Project, options: MiningOptions) -> ExperimentFile:
    if not NAME.fullmatch(options.name):
        raise AgisterError(f"{options.name[:80]!r} cannot name an experiment", NAME_FIX)
    if project.settings.problems:
        raise AgisterError("\n".join(map(str, project.settings.problems)))
    file = ExperimentFile(project.root, options.name, options.setup)
    document = project.settings.get(Ref("experiment", options.name))
    for source in document.sources if document else ():
        if Path(source.path).resolve() != file.path.resolve():  # the two would be merged
            raise file.refusal(f"{source.path} has that name")
    file.require_room()
    return file


async def _try_each(
    miner: Miner, commits: list[Commit], limit: int, report: MiningReport, progress: Progress
) -> None:
    for number, commit in enumerate(commits, 1):

        def note(text: str, start: str = f"[{number}/{len(commits)}] {commit.id[:8]}") -> None:
            progress(f"{start} {text}")

        try:
            report.kept.append(await miner.mine(commit, note))
        except Unfit as unfit:
            report.dropped.append(_dropped(commit, unfit))
            note(f"dropped: {unfit.code}")
        else:
            note(f"kept as {report.kept[-1].task}")
        if len(report.kept) == limit:
            return


def _dropped(commit: Commit, why: Unfit) -> DroppedCommit:
    return DroppedCommit(
        commit=commit.id,
        subject=commit.subject,
        code=why.code,
        reason=why.reason,
        output=why.output,
    )


async def _until_signalled(work: Coroutine[None, None, None]) -> str | None:
    """Do the work, unless a stop signal cancels it. Return that signal's reason."""
    task, reasons = asyncio.create_task(work), list[str]()
    cancel_at_stop_signal(task, reasons.append)
    with suppress(asyncio.CancelledError):
        await task
    return next(iter(reasons), None)


@contextmanager
def _scratch(home: Path, bundle: Path) -> Iterator[Path]:
    """Hold the one folder in which that bundle's experiment is mined, less what a kill left."""
    folder = state_folder(home, "mining") / bundle.name
    with Path(f"{folder}.lock").open("a") as lock:
        if not try_lock(lock.fileno(), exclusive=True):
            cause = "this experiment is being mined already"
            raise AgisterError(cause, "wait for that to end", category="conflict")
        ProcessTree(owner_of(folder)).end()
        remove_tree(folder)
        folder.mkdir()
        try:
            yield folder
        finally:
            remove_tree(folder)
