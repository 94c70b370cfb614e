"""What is allowed in a plan, and yet is probably not meant."""

import os
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

from msgspec import structs

from agister.common.secrets.redactor import Redactor
from agister.common.text import listing
from agister.engine.workspace.command_scripts import words_in
from agister.experiments.bundle import Bundle
from agister.experiments.model import ExperimentPlan, FrozenVariant
from agister.plan.experiment.check import ResolvedExperiment
from agister.plan.model import ApprovalStep, CommandStep, Plan, steps_in
from agister.settings.files import DOCUMENT_SUFFIXES, Ref
from agister.settings.frozen import SERVERS, WORKTREE


def plan_warnings(
    bundle: Bundle, plan: ExperimentPlan, resolved: ResolvedExperiment
) -> Iterator[str]:
    variants = plan.sealed.variants
    for one, other in combinations(variants, 2):
        if structs.replace(one, name=other.name) == other:
            yield f"variants {one.name} and {other.name} are the same, so this compares nothing"
    for variant in variants:
        workflow = resolved.variants[variant.name].plan
        yield from _of_missing_programs(bundle, plan, variant, workflow)
        if workflow and (warning := approval_warning(variant.name, workflow)):
            yield warning
    goals = resolved.variants[variants[0].name].settings.get(Ref("goals", "goals"))
    if goals and goals.value and goals.value.copy:
        yield f"no attempt gets what goals.yaml copies ({listing(goals.value.copy)})"
    if secret := _files_with_secrets(bundle, variants):
        held = f"the bundle holds {listing(secret)}, where there seems to be a secret"
        yield f"{held}; pass it by the environment before you share the bundle"


def approval_warning(variant: str, workflow: Plan) -> str | None:
    asking = [step.node for step in steps_in(workflow.steps) if isinstance(step, ApprovalStep)]
    if not asking:
        return None
    return f"variant {variant} asks for an approval at {listing(asking)}, which will be rejected"


def _of_missing_programs(
    bundle: Bundle, plan: ExperimentPlan, variant: FrozenVariant, workflow: Plan | None
) -> Iterator[str]:
    """Find a script that today's worktree has, and that an attempt would look for in vain."""
    commands = [variant.command or ""]
    if workflow:
        commands += [word for call in workflow.calls() for word in call.binding.profile.command]
        commands += [check.command for check in workflow.verifications()]
        commands += [step.run for step in steps_in(workflow.steps) if isinstance(step, CommandStep)]
    root = Path(plan.origin.repository)
    words = {os.path.normpath(word) for command in commands for word in words_in(command)}
    scripts = {
        word
        for word in words
        if not word.startswith(("/", "."))
        and f"{WORKTREE}/{word}" not in variant.settings
        and _is_script(root / word)
    }
    for task in plan.sealed.tasks if scripts else ():
        if missing := sorted(scripts - bundle.tree(task.tree).keys()):
            lack = f"variant {variant.name} names {missing[0]}, which task {task.name} lacks"
            yield f"{lack}; if it runs that, move it into .agister/, from where it is frozen"
            return


def _is_script(path: Path) -> bool:
    is_code = path.suffix in (".sh", ".bash", ".py", ".js", ".mjs", ".rb", ".pl")
    return os.path.isfile(path) and (is_code or os.access(path, os.X_OK))  # noqa: PTH113 (Path raises for a long name)


def _files_with_secrets(bundle: Bundle, variants: list[FrozenVariant]) -> list[str]:
    redact, found = Redactor({}).redact_all, set()
    for path, file in {item for variant in variants for item in variant.settings.items()}:
        if path.endswith(DOCUMENT_SUFFIXES) or path == SERVERS:
            text = bundle.read_blob(file.digest).decode(errors="replace")
            if redact(text) != text:
                found.add(path.partition("/")[2] or path)
    return sorted(found)
