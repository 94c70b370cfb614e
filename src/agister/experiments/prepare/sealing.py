"""Seal an experiment's plan, and tell whether its originals still give that plan."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError, Fix, reason
from agister.common.exact_text import readable
from agister.common.files import hex_of
from agister.common.text import listing, shorten
from agister.common.version import VERSION
from agister.engine.admission.models import check_models
from agister.engine.project import Project, project_in, require_document
from agister.experiments.bundle import Bundle
from agister.experiments.model import PLAN_SCHEMA, ExperimentPlan, Origin, Sealed, digest_of
from agister.experiments.prepare.originals import Originals
from agister.experiments.prepare.tasks import freeze_task, grader_files
from agister.experiments.prepare.variants import freeze_variant
from agister.experiments.reading import DamagedBundle, NewerBundle
from agister.experiments.store import ExperimentStore
from agister.plan.experiment.check import ResolvedExperiment
from agister.plan.resolver import Resolver
from agister.record.log.codec import now
from agister.record.request import Request
from agister.settings.catalog import Document
from agister.settings.files import Ref

_SHORTEST_DIGEST = 12


def prepare(name: str, home: Path, directory: Path) -> tuple[Bundle, ExperimentPlan]:
    """Seal a plan from today's originals. Call it outside an event loop."""
    project = project_in(directory, home)
    bundle = ExperimentStore(home).bundle(name, project.root)
    earlier = _readable_plan(bundle)
    plan = _freeze(name, bundle, project, {})  # commits too, which mends a damaged bundle
    if earlier and earlier.digest == plan.digest:
        origin = msgspec.structs.replace(plan.origin, created=earlier.origin.created)
        plan = msgspec.structs.replace(plan, origin=origin)
    _refuse_bad_graders(bundle, plan, earlier, home)
    with _writing(bundle):
        bundle.add_plan(plan)
    return bundle, plan


def current_plan(
    name: str, home: Path, directory: Path, expected_digest: str | None = None
) -> tuple[Bundle, ExperimentPlan]:
    """Return the plan that was prepared last, if nothing has changed since.

    If there is none, and no digest is expected, prepare one. Call it outside an event loop.
    """
    project = project_in(directory, home)
    require_document(project.settings, Ref("experiment", name))
    bundle = ExperimentStore(home).bundle(name, project.root)
    again = f"run `{agister_command_here('experiment', 'prepare', name)}`"
    if not bundle.has_plan() and expected_digest is None:
        return prepare(name, home, directory)
    if (plan := _readable_plan(bundle)) is None:
        cause = f"experiment {name} has no plan in {bundle.folder} that can be read"
        raise AgisterError(cause, again, category="conflict")
    if expected_digest is not None and not is_digest_of(plan, expected_digest):
        cause = f"the plan of {name} is {plan.digest}, and not {shorten(expected_digest, 80)!r}"
        fix = Fix("if that plan is meant, give {option} its digest", "plan_sha256")
        raise AgisterError(cause, fix, field="plan_sha256", category="conflict")
    today = _freeze(name, bundle, project, plan.origin.trees)
    if today.digest != plan.digest:
        changed = listing(changed_originals(plan, today)) or "what Agister freezes"
        cause = f"{changed} changed since experiment {name} was prepared"
        fix = f"{again}, which keeps the attempts that this does not touch"
        raise AgisterError(cause, fix, "undo the change", category="conflict")
    return bundle, plan


def is_digest_of(plan: ExperimentPlan, typed: str) -> bool:
    """Whether that is the plan's digest, with or without its label, or a long start of it."""
    start = typed.strip().lower().removeprefix("sha256:")
    return len(start) >= _SHORTEST_DIGEST and hex_of(plan.digest).startswith(start)


def changed_originals(earlier: ExperimentPlan, later: ExperimentPlan) -> list[str]:
    """Name the files that differ, and the bases that have moved."""
    old, new = earlier.origin, later.origin
    root = f"{new.repository}/"
    paths = sorted({path for path, _ in old.originals.items() ^ new.originals.items()})
    return [path.removeprefix(root) for path in paths] + [
        f"the base of task {task} ({commit[:12]}, now {new.bases[task][:12]})"
        for task, commit in old.bases.items()
        if new.bases.get(task, commit) != commit
    ]


def _readable_plan(bundle: Bundle) -> ExperimentPlan | None:
    try:
        return bundle.plan()
    except NewerBundle:
        raise
    except DamagedBundle:
        return None


def resolve_experiment(name: str, project: Project) -> tuple[ResolvedExperiment, Document, list[str]]:
    """Return the experiment, its document and its warnings, or refuse it."""
    settings, ref = project.settings, Ref("experiment", name)
    if settings.problems:
        raise AgisterError("\n".join(map(str, settings.problems)))
    require_document(settings, ref)
    resolved, resolution = Resolver(settings).resolve(ref)
    if resolution.findings or resolved is None:
        raise AgisterError(resolution.refusal(), field="experiment")
    return resolved, resolution.documents[ref], [*dict.fromkeys(map(str, resolution.warnings))]


def _freeze(name: str, bundle: Bundle, project: Project, trees: dict[str, str]) -> ExperimentPlan:
    """Freeze today's originals. `trees` has the commits that need not be read again."""
    (experiment, layer, variants), document, _ = resolve_experiment(name, project)
    originals = Originals(bundle, project)
    originals.trees |= {commit: tree for commit, tree in trees.items() if bundle.blob(tree).exists()}
    originals.digests |= {readable(source.path): source.digest for source in document.sources}
    originals.variant_folders += [each.folder for each in variants.values() if each.folder]
    for task in experiment.tasks:
        originals.keep_from_attempts(grader_files(task, layer).values())
    frozen_variants, frozen_tasks, solutions = [], [], {}
    with _writing(bundle):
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
        name=name,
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
def _writing(bundle: Bundle) -> Iterator[None]:
    try:
        bundle.folder.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        bundle.folder.parent.mkdir(mode=0o700, exist_ok=True)
        yield
    except OSError as error:
        cause = f"the experiment cannot be frozen in {bundle.folder} ({reason(error)})"
        fixes = "mend that", Fix("choose another home with {option}", "home")
        raise AgisterError(cause, *fixes, category="failed") from None


def _refuse_bad_graders(
    bundle: Bundle, plan: ExperimentPlan, earlier: ExperimentPlan | None, home: Path
) -> None:
    pass
