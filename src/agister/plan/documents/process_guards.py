"""Plan a process's `guards`, and the rules that its quick check needs."""

from typing import get_args

from agister.plan.cursor import Cursor
from agister.plan.resolved import PlannedGuards
from agister.plan.tool_permissions import required
from agister.settings.formats.guards import Guards
from agister.settings.formats.process import GuardName, Process, Verification


def plan_guards(top: Cursor, verification: Verification | None) -> PlannedGuards | None:
    process: Process = top.document.value
    asked = get_args(GuardName) if process.guards is True else process.guards or ()
    names = [name for name in get_args(GuardName) if name in asked]
    if not (names or (verification and verification.quick)):
        return None
    from agister.plan.documents.guards import GUARDS  # few processes need its checks

    may_write = verification or required(process) & set(top.service.writing)
    if not may_write and not top.resolution.findings:
        message = "is of no use here, as guards check a change and this only reads"
        top.at("guards").warn(message, "remove it, or give read-write access")
    settings, rules = top.resolver.settings, None
    if document := settings.get(GUARDS):
        rules, resolution = top.resolver.resolve(GUARDS)
        top.resolution.absorb(resolution)
    return PlannedGuards(names, rules or Guards(), document, settings)
