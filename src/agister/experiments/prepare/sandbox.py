"""Whether a plan's attempts would be sandboxed here, and what would still hold their answers."""

import asyncio
import tempfile
from pathlib import Path

from msgspec import Struct

from agister.experiments.bundle import Bundle
from agister.experiments.checkout.confinement import confinement
from agister.experiments.checkout.reach import within_reach
from agister.experiments.model import ExperimentPlan, FrozenVariant, Slot
from agister.experiments.prepare.freezing import Source
from agister.experiments.prepare.request import frozen_request
from agister.plan.resolver import Resolver
from agister.plan.sandbox.rules import Stated


class SandboxForecast(Struct, frozen=True, kw_only=True):
    works: bool
    required: bool  # if it does not work, the experiment is refused
    problem: str | None
    fix: str | None
    within_reach: dict[str, str]  # by variant, why the answer would be


def sandbox_forecast(bundle: Bundle, plan: ExperimentPlan, home: Path) -> SandboxForecast:
    """Start a sandbox to find out. Call it outside an event loop."""
    confined, variants = asyncio.run(confinement(bundle, plan, home)), plan.sealed.variants
    required, reasons = any(variant.needs_sandbox for variant in variants), {}
    with tempfile.TemporaryDirectory(prefix="agister-") as empty:
        for variant in [] if required and confined.trouble else variants:
            slot = Slot(task=plan.sealed.tasks[0], variant=variant, repeat=1)
            request = confined.applied(frozen_request(bundle, slot, Path(empty)), variant)
            if why := within_reach(confined, request):
                reasons[variant.name] = why
    problem, fix = confined.trouble or (None, None)
    return SandboxForecast(
        works=problem is None, required=required, problem=problem, fix=fix, within_reach=reasons
    )


def settings_warnings(
    source: Source, bundle: Bundle, plan: ExperimentPlan, home: Path
) -> list[str]:
    """Return the settings' warnings as they hold for the attempts. Call it outside an event loop.

    A sandbox takes away some of what a tool grants beyond `tools.allow`.
    """

    def warnings_of(variant: FrozenVariant, sandbox: Stated) -> list[str]:
        if variant.workflow is None:
            return []
        settings = source.resolved.variants[variant.name].settings
        resolver = Resolver(settings, variant.agents, models=variant.models, sandbox=sandbox)
        return [*map(str, resolver.workflow(variant.workflow)[1].warnings)]

    bare = {text for each in plan.sealed.variants for text in warnings_of(each, False)}
    confined = [text for each in plan.sealed.variants for text in warnings_of(each, each.sandbox)]
    if bare == {*confined} or asyncio.run(confinement(bundle, plan, home)).trouble:
        return source.warnings
    return [*dict.fromkeys([*(text for text in source.warnings if text not in bare), *confined])]
