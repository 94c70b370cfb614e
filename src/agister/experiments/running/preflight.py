"""All that is checked before an experiment's first attempt."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from agister.common.errors import AgisterError, RunError
from agister.common.files import hex_of
from agister.common.text import listing
from agister.common.threads import in_thread
from agister.common.version import VERSION
from agister.common.vocabulary import ErrorCategory
from agister.engine.agent import agent_cli
from agister.engine.programs import Programs
from agister.engine.project import project_for
from agister.experiments.checkout.repository import make_checkout
from agister.experiments.grading.admission import refuse_bad_graders
from agister.experiments.model import FrozenTask, Slot, digest_of
from agister.experiments.prepare.costs import silent_agents
from agister.experiments.prepare.warnings import approval_warning
from agister.experiments.running.folders import owner_of, work_folder
from agister.experiments.running.repository_check import require_passable_checks
from agister.experiments.running.setting import Setting
from agister.experiments.running.sharing import Sharing, outline_of
from agister.experiments.running.together import together
from agister.plan.model import Plan
from agister.plan.resolver import Resolver
from agister.record.errors import raised_again
from agister.record.request import Request
from agister.worktree.checkout.files import remove_tree

_CHECKED = "checked"  # in a bundle: an empty file for each task and variant that can start


async def check_before_spending(setting: Setting, pending: list[Slot], parallel: int) -> Sharing:
    """Raise AgisterError unless each of these slots can start, and be graded."""
    bundle, sealed = setting.bundle, setting.plan.sealed
    setting.progress.say("checking the variants and the graders")
    setting.confined.require([slot.variant for slot in pending])
    work = work_folder(setting.home, bundle, "variants")
    try:
        await _make_checkout(setting, pending[0].task, work)
        slots = (structs.replace(pending[0], variant=variant) for variant in sealed.variants)
        plans = {s.variant.name: _plan_of(await setting.request(s, work), setting) for s in slots}
        await _check_tasks(setting, pending, plans, parallel, work)
        warnings = await refuse_bad_graders(
            bundle,
            setting.plan,
            setting.home,
            scratch=work,
            owner=owner_of(work),
            confined=setting.confined,
        )
        await require_passable_checks(setting, pending, plans, work)
    finally:
        await in_thread(lambda: remove_tree(work))
    for warning in warnings:
        setting.progress.warn(warning)
    for slot in {slot.variant.name: slot for slot in pending}.values():
        _warn_of(setting, slot, plans[slot.variant.name])
    return Sharing(bundle, {v.name: outline_of(v, plans[v.name]) for v in sealed.variants})


async def _make_checkout(setting: Setting, task: FrozenTask, work: Path) -> None:
    await in_thread(lambda: make_checkout(setting.bundle, task, setting.checkout_in(work)))


def _plan_of(request: Request, setting: Setting) -> Plan:
    settings = project_for(request, setting.home).settings
    resolver = Resolver.for_request(settings, request)
    plan, resolution = resolver.workflow(request.workflow)
    if plan is None:
        raise RunError("settings", f"variant {request.metadata['variant']}: {resolution.refusal()}")
    return plan


async def _check_tasks(
    setting: Setting, pending: list[Slot], plans: dict[str, Plan], parallel: int, work: Path
) -> None:
    """Check each task with each variant once, and again if an agent's program has moved."""
    programs = await in_thread(lambda: setting.confined.programs(setting.checkout_in(work)))
    found = {name: _agent_programs(plan, programs) for name, plan in plans.items()}
    unchecked: dict[str, dict[Path, Slot]] = {}  # by task, then by the file that marks it checked
    for slot in pending:
        facts = [slot.task, slot.variant, found[slot.variant.name], VERSION]
        if not (mark := setting.bundle.folder / _CHECKED / hex_of(digest_of(facts))).exists():
            unchecked.setdefault(slot.task.name, {})[mark] = slot
    room = asyncio.Semaphore(parallel)

    async def check(slots: dict[Path, Slot]) -> None:
        async with room:
            await _check_task(setting, [*slots.values()], plans)
        for mark in slots:
            mark.parent.mkdir(exist_ok=True)
            mark.touch()

    await together(map(check, unchecked.values()))


def _agent_programs(plan: Plan, programs: Programs) -> list[bytes]:
    found = []
    for call in plan.calls():
        with suppress(RunError):  # a task's set-up may make it
            found.append(os.fsencode(agent_cli.locate(call.binding.profile, programs)))
    return found


async def _check_task(setting: Setting, slots: list[Slot], plans: dict[str, Plan]) -> None:
    task, work = slots[0].task, work_folder(setting.home, setting.bundle, f"check-{slots[0].key}")
    try:
        await _make_checkout(setting, task, work)
        try:
            await _check_slots(setting, slots, plans, work)
        except AgisterError:
            if not task.setup:  # that is slow, and seldom makes what a variant needs to start
                raise
            await _make_checkout(setting, task, work)
            await setting.set_up(task, work, setting.bundle.folder / "setup.log")
            await _check_slots(setting, slots, plans, work)
    finally:
        await in_thread(lambda: remove_tree(work))


async def _check_slots(
    setting: Setting, slots: list[Slot], plans: dict[str, Plan], work: Path
) -> None:
    programs = await in_thread(lambda: setting.confined.programs(setting.checkout_in(work)))
    for slot in slots:
        request = structs.replace(await setting.request(slot, work), dry_run=True)
        try:
            record = await (await setting.launcher.start(request)).wait()
            if record.result.error:
                raise raised_again(record.result.error)
            for call in plans[slot.variant.name].calls():
                agent_cli.locate(call.binding.profile, programs)
        except RunError as error:
            cause = f"variant {slot.variant.name}, task {slot.task.name}: {error.cause}"
            fixes = (fix for fix in error.fixes if fix.option is None)  # this command has none
            kind: ErrorCategory = "invalid" if error.category == "invalid" else "conflict"
            raise AgisterError(cause, *fixes, category=kind) from None


def _warn_of(setting: Setting, slot: Slot, plan: Plan) -> None:
    name, warn = slot.variant.name, setting.progress.warn
    if warning := approval_warning(name, plan):
        warn(warning)
    silent = silent_agents(plan)
    if setting.cap.is_set and (silent or slot.variant.command):
        who = f"agent {listing(silent)}" if silent else "its command"
        setting.progress.warn_of_no_cost(slot, who)
