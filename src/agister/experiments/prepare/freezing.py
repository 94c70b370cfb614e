"""Make a plan from today's originals."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from agister.common.errors import AgisterError, Fix, reason
from agister.common.exact_text import readable
from agister.common.version import VERSION
from agister.engine.admission.models import check_models
from agister.engine.project import Project
from agister.experiments.bundle import Bundle
from agister.experiments.model import PLAN_SCHEMA, ExperimentPlan, Origin, Sealed, digest_of
from agister.experiments.prepare.finding import require_experiment
from agister.experiments.prepare.originals import Originals
from agister.experiments.prepare.tasks import freeze_task, grader_files
from agister.experiments.prepare.variants import freeze_variant
from agister.plan.experiment.check import ResolvedExperiment
from agister.plan.resolver import Resolver
from agister.record.log.codec import now
from agister.record.request import Request
from agister.settings.catalog import Document
from agister.settings.files import Ref


class Source(NamedTuple):
    """An experiment that `check` has passed."""

    resolved: ResolvedExperiment
    document: Document
    warnings: list[str]


def read_experiment(name: str, project: Project) -> Source:
    settings, ref = project.settings, Ref("experiment", name)
    if settings.problems:
        raise AgisterError("\n".join(map(str, settings.problems)))
    require_experiment(name, project)
    resolved, resolution = Resolver(settings).resolve(ref)
    if resolution.findings or resolved is None:
        raise AgisterError(resolution.refusal(), field="experiment")
    warnings = dict.fromkeys(map(str, resolution.warnings))
    return Source(resolved, resolution.documents[ref], [*warnings])


def freeze(
    source: Source, bundle: Bundle, project: Project, trees: dict[str, str]
) -> ExperimentPlan:
    """Freeze today's originals. `trees` has the commits that need not be read again."""
    (experiment, layer, variants), document, _ = source
    originals = Originals(bundle, project)
    originals.trees |= {
        commit: tree for commit, tree in trees.items() if bundle.blob(tree).exists()
    }
    originals.digests |= {readable(file.path): file.digest for file in document.sources}
    for folder in filter(None, (each.folder for each in variants.values())):
        originals.hide(folder)
    for task in experiment.tasks:
        originals.keep_from_attempts(grader_files(task, layer).values())
    frozen_variants, frozen_tasks, solutions = [], [], {}
    with writing(bundle):
        for variant, resolved in variants.items():
            with _located(document, "variants", variant):
                if resolved.plan:
                    models = experiment.variants[variant].models
                    check_models(Request(workflow="", models=models), resolved.plan)
                frozen_variants.append(freeze_variant(originals, experiment, variant, resolved))
        for number, task in enumerate(experiment.tasks):
            with _located(document, "tasks", number, "files" if task.base is None else "base"):
                frozen_tasks.append(freeze_task(originals, experiment, task, layer))
            if task.solution and project.repository:
                with _located(document, "tasks", number, "solution"):
                    solutions[task.name] = project.repository.require_commit(task.solution)
    sealed = Sealed(
        schema=PLAN_SCHEMA,
        name=document.ref.name,
        tasks=frozen_tasks,
        variants=frozen_variants,
        repeats=experiment.repeats,
    )
    # Digest it as it is read back, where 60 has become 60.0.
    sealed = msgspec.json.decode(msgspec.json.encode(sealed), type=Sealed)
    origin = Origin(
        repository=readable(str(project.root)),
        created=now(),
        agister=VERSION,
        originals=originals.digests,
        kinds=originals.kinds,
        bases=originals.bases,
        solutions=solutions,
        trees={commit: originals.trees[commit] for commit in originals.bases.values()},
    )
    return ExperimentPlan(digest=digest_of(sealed), sealed=sealed, origin=origin)


@contextmanager
def _located(document: Document, *path: str | int) -> Iterator[None]:
    """Give an error the file and line of the field that led to it."""
    try:
        yield
    except AgisterError as error:
        cause = str(document.problem(path, error.cause))
        fixes = [fix for fix in error.fixes if fix.option is None]
        raise AgisterError(cause, *fixes, field="experiment") from None


@contextmanager
def writing(bundle: Bundle) -> Iterator[None]:
    try:
        bundle.folder.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        bundle.folder.parent.mkdir(mode=0o700, exist_ok=True)
        yield
    except OSError as error:
        cause = f"the experiment cannot be frozen in {bundle.folder} ({reason(error)})"
        fixes = "mend that", Fix("choose another home with {option}", "home")
        raise AgisterError(cause, *fixes, category="failed") from None
