"""Register an experiment's plan as an action, and check that it is still that plan."""

import math
from pathlib import Path

from msgspec import structs

from agister.common.advice import agister_command_in
from agister.common.errors import AgisterError, Fix
from agister.common.exact_text import readable
from agister.experiments.bundle import Bundle
from agister.experiments.model import ExperimentPlan
from agister.experiments.prepare.sealing import current_plan
from agister.experiments.tasks.model import ACTION_SCHEMA, Action
from agister.experiments.tasks.store import ACTION_ID, TaskStore
from agister.record.log.codec import now

MAX_PARALLEL = 64


def register(
    store: TaskStore,
    action_id: str,
    experiment: str,
    directory: Path,
    *,
    max_cost_usd: float | None,
    parallel: int,
    replace: bool,
) -> Action:
    """Fix the experiment's plan under that id. It is prepared first if it never was."""
    _check(action_id, directory := directory.resolve(), max_cost_usd, parallel)
    bundle, plan = current_plan(experiment, store.home, directory)
    action = Action(
        schema=ACTION_SCHEMA,
        action_id=action_id,
        experiment=plan.sealed.name,
        directory=str(directory),
        bundle=str(bundle.folder.relative_to(store.home)),
        plan_sha256=plan.digest,
        max_cost_usd=max_cost_usd,
        parallel=parallel,
        registered=now(),
    )
    try:
        store.add_action(action, replace=replace)
    except FileExistsError:
        known = store.action(action_id)
        if structs.replace(action, registered=known.registered) == known:
            return known
        cause = f"action {action_id} is registered with another plan or other limits"
        fixes = "choose another id", Fix("pass {option}, which changes no earlier task", "replace")
        raise AgisterError(cause, *fixes, field="action", category="conflict") from None
    return action


def _check(action_id: str, directory: Path, max_cost_usd: float | None, parallel: int) -> None:
    if not ACTION_ID.fullmatch(action_id):
        fix = "use up to 64 lower-case letters, digits, `_`, `-` and `.`, as in nightly-2"
        raise AgisterError(f"{action_id[:80]!r} cannot be an action's id", fix, field="action")
    if readable(str(directory)) != str(directory):
        cause = f"the path {readable(str(directory))} is not UTF-8, so it cannot be stored"
        raise AgisterError(cause, "rename the folder", field="dir")
    check_cost_limit(max_cost_usd)
    if not 1 <= parallel <= MAX_PARALLEL:
        cause = f"{parallel} attempts cannot run at once"
        raise AgisterError(cause, f"give 1 to {MAX_PARALLEL}", field="parallel")


def check_cost_limit(max_cost_usd: float | None) -> None:
    if max_cost_usd is not None and not 0 < max_cost_usd < math.inf:
        cause = f"the cost limit is {max_cost_usd:g}"
        raise AgisterError(cause, "give an amount above 0", field="max_cost_usd")


def registered_plan(home: Path, action: Action) -> tuple[Bundle, ExperimentPlan]:
    """Return the action's plan, whatever has become of its originals."""
    bundle = Bundle(home / action.bundle)
    try:
        return bundle, bundle.plan(action.plan_sha256)
    except AgisterError as error:
        error.field = "plan"
        raise


def unchanged_plan(home: Path, action: Action) -> tuple[Bundle, ExperimentPlan]:
    """Return the action's plan, unless the experiment was edited or prepared anew since."""
    registered_plan(home, action)
    if not Path(action.directory).is_dir():
        cause = f"the folder of action {action.action_id}, {action.directory}, is gone"
        fixes = "put it back", "register and submit the experiment anew from where it is now"
        raise AgisterError(cause, *fixes, field="plan", category="conflict")
    try:
        return current_plan(action.experiment, home, Path(action.directory), action.plan_sha256)
    except AgisterError as error:
        cause = f"the plan of action {action.action_id} no longer holds: {error.cause}"
        again = agister_command_in(action.directory, "experiment", "prepare", action.experiment)
        fix = f"run `{again}`, and register and submit the new plan unless its digest is the same"
        raise AgisterError(cause, fix, field="plan", category="conflict") from None
