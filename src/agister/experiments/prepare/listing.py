"""The experiments of one worktree, and how far each has come."""

from pathlib import Path

from msgspec import Struct

from agister.common.errors import AgisterError
from agister.engine.project import project_in
from agister.experiments.bundle import Bundle
from agister.experiments.comparison.reading import read_slot
from agister.experiments.model import slots_of
from agister.experiments.store import ExperimentStore
from agister.settings.catalog import Document
from agister.settings.files import Ref


class ListedExperiment(Struct, kw_only=True):
    """Its counts are those of the plan that was prepared last."""

    name: str
    description: str | None = None
    file: str | None = None  # None if only its bundle is left
    status: str = "unprepared"  # or prepared, started, finished or unreadable
    problem: str | None = None  # why it is unreadable
    plan_sha256: str | None = None
    bundle: str | None = None
    variants: list[str] = []
    attempts: int | None = None
    graded: int | None = None


def list_experiments(home: Path, directory: Path) -> list[ListedExperiment]:
    project, store = project_in(directory, home), ExperimentStore(home)
    return [
        _listed(
            name, project.settings.get(Ref("experiment", name)), store.bundle(name, project.root)
        )
        for name in sorted({*project.settings.names("experiment"), *store.prepared(project.root)})
    ]


def _listed(name: str, document: Document | None, bundle: Bundle) -> ListedExperiment:
    entry = ListedExperiment(name=name)
    if document and document.sources:
        entry.file = document.sources[0].path
    if document and document.value and not document.problems:
        entry.description, entry.variants = document.value.description, [*document.value.variants]
    if not bundle.has_plan():
        return entry
    entry.bundle = str(bundle.folder)
    try:
        plan = bundle.plan()
    except AgisterError as error:
        entry.status, entry.problem = "unreadable", error.cause
        return entry
    outcomes = [read_slot(bundle, slot).result.outcome for slot in slots_of(plan.sealed)]
    entry.plan_sha256, entry.attempts = plan.digest, len(outcomes)
    entry.variants = [variant.name for variant in plan.sealed.variants]
    entry.graded = sum(outcome in ("passed", "failed") for outcome in outcomes)
    if entry.graded == entry.attempts:
        entry.status = "finished"
    else:
        entry.status = "prepared" if set(outcomes) == {"unfinished"} else "started"
    return entry
