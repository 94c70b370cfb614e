"""Seal an experiment's plan, and tell whether its originals still give that plan."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from threading import current_thread, main_thread

from msgspec import structs

from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError, Fix
from agister.common.files import hex_of
from agister.common.processes.signals import cancel_at_stop_signal
from agister.common.text import listing, shorten
from agister.engine.project import project_in
from agister.experiments.bundle import Bundle
from agister.experiments.grading.admission import refuse_bad_graders
from agister.experiments.model import ExperimentPlan
from agister.experiments.prepare.finding import require_experiment
from agister.experiments.prepare.freezing import freeze, read_experiment, writing
from agister.experiments.prepare.moved import take_over_attempts
from agister.experiments.prepare.sandbox import settings_warnings
from agister.experiments.prepare.variants import FOLLOWS_PATH
from agister.experiments.prepare.warnings import plan_warnings
from agister.experiments.reading import DamagedBundle, NewerBundle
from agister.experiments.store import ExperimentStore
from agister.settings.shipped import EXAMPLES

Warn = Callable[[str], None]
_SHORTEST_DIGEST = 12


def _ignore(warning: str) -> None:
    pass


def prepare(
    name: str, home: Path, directory: Path, warn: Warn = _ignore
) -> tuple[Bundle, ExperimentPlan]:
    """Seal a plan from today's originals, if its graders work. Call it outside an event loop."""
    project = project_in(directory, home)
    source = read_experiment(name, project)
    bundle = ExperimentStore(home).bundle(name, project.root)
    earlier = _readable_plan(bundle)
    plan = freeze(source, bundle, project, {})  # commits too, which mends a damaged bundle
    if earlier and earlier.digest == plan.digest:
        origin = structs.replace(plan.origin, created=earlier.origin.created)
        plan = structs.replace(plan, origin=origin)
    of_graders = _try_graders(bundle, plan, home)
    with writing(bundle):
        moved = [] if bundle.has_plan() else take_over_attempts(bundle, plan, home)
        bundle.add_plan(plan)
    of_plan = plan_warnings(bundle, plan, source.resolved)
    for warning in (*settings_warnings(source, bundle, plan, home), *of_plan, *of_graders, *moved):
        warn(warning)
    return bundle, plan


def current_plan(
    name: str, home: Path, directory: Path, expected_digest: str | None = None, warn: Warn = _ignore
) -> tuple[Bundle, ExperimentPlan]:
    """Return the plan that was prepared last, if nothing has changed since.

    If there is none, and no digest is expected, prepare one. Call it outside an event loop.
    """
    project = project_in(directory, home)
    require_experiment(name, project)
    bundle = ExperimentStore(home).bundle(name, project.root)
    again = f"run `{agister_command_here('experiment', 'prepare', name)}`"
    if not bundle.has_plan() and expected_digest is None:
        return prepare(name, home, directory, warn)
    if (plan := _readable_plan(bundle)) is None:
        cause = f"experiment {name} has no plan in {bundle.folder} that can be read"
        raise AgisterError(cause, again, category="conflict")
    if expected_digest is not None and not is_digest_of(plan, expected_digest):
        cause = f"the plan of {name} is {plan.digest}, and not {shorten(expected_digest, 80)!r}"
        fix = Fix("if that plan is meant, give {option} its digest", "plan_sha256")
        raise AgisterError(cause, fix, field="plan_sha256", category="conflict")
    today = freeze(read_experiment(name, project), bundle, project, plan.origin.trees)
    if today.digest != plan.digest:
        changed = listing(changed_originals(plan, today)) or "what Agister freezes"
        cause = f"{changed} changed since experiment {name} was prepared"
        again += ", which keeps the attempts that this does not touch"
        raise AgisterError(cause, again, "undo the change", category="conflict")
    return bundle, plan


def is_digest_of(plan: ExperimentPlan, typed: str) -> bool:
    """Whether that is the plan's digest, with or without its label, or a long start of it."""
    start = typed.strip().lower().removeprefix("sha256:")
    return len(start) >= _SHORTEST_DIGEST and hex_of(plan.digest).startswith(start)


def changed_originals(earlier: ExperimentPlan, later: ExperimentPlan) -> list[str]:
    """Name the files that differ, and the bases that have moved."""
    old, new = earlier.origin, later.origin
    root = f"{new.repository}/"
    differing = (old.originals.items() ^ new.originals.items()) | (
        old.kinds.items() ^ new.kinds.items()
    )
    paths = sorted({path for path, _ in differing})
    # A plan also gains and loses untouched files, as when a variant names another workflow.
    kept = [p for p in paths if p in old.originals and p in new.originals]
    gone = [p for p in paths if p not in new.originals and not os.path.lexists(Path(root, p))]
    added = [p for p in paths if p not in old.originals and not Path(p).is_relative_to(EXAMPLES)]
    paths = [*kept, *gone, *(f"{path} (new to the plan)" for path in added)] or paths
    was, now = (
        {each.settings.get(FOLLOWS_PATH) for each in plan.sealed.variants} - {None}
        for plan in (earlier, later)
    )
    if was and now and was != now:
        paths.append("the CLI that the shipped agent `default` finds on PATH")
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


def _try_graders(bundle: Bundle, plan: ExperimentPlan, home: Path) -> list[str]:
    """Return their warnings. A signal ends the grader that is running, and then this command."""

    async def try_all() -> list[str]:
        task = asyncio.ensure_future(refuse_bad_graders(bundle, plan, home))
        if current_thread() is main_thread():
            cancel_at_stop_signal(task)
        return await task

    try:
        return asyncio.run(try_all())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
