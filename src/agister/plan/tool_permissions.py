"""Choose a runtime's tools or modes for a process, and work out what they really grant."""

from collections.abc import Iterable

from agister.plan.resolved import ResolvedAgent, ResolvedProcess
from agister.plan.sandbox.permissions import ALWAYS_POSSIBLE, opened, prevented
from agister.record.model import Permissions
from agister.settings.formats.process import Process
from agister.settings.formats.service import Service


class Unsatisfiable(Exception):
    pass


def required(process: Process) -> set[str]:
    writing = {"repository.write"} if process.workspace.access == "read-write" else set()
    return {*process.tools.require, *writing}


def forbidden(process: Process, service: Service) -> dict[str, str]:
    """Return each permission that the process is never granted, with the reason."""
    writing = service.writing if process.workspace.access == "read-only" else ()
    return {
        **dict.fromkeys(writing, "a read-only process may not have"),
        **dict.fromkeys(process.isolation.deny, "the process denies"),
        **dict.fromkeys(service.state_reaching, "the service never grants"),
    }


def can_be_granted(resolved: ResolvedProcess, service: Service) -> bool:
    """Return whether any agent could be granted what the process requires."""
    possible = set(service.permissions) - forbidden(resolved.process, service).keys()
    return required(resolved.process) <= possible


def plan_permissions(
    resolved: ResolvedProcess, agent: ResolvedAgent, service: Service
) -> Permissions:
    process = resolved.process
    require = required(process)
    declared = require | set(process.tools.allow) | opened(process, resolved.sandbox)
    closed = prevented(process, resolved.sandbox)
    if lacking := sorted(require & closed.keys()):
        raise Unsatisfiable(f"it requires {lacking[0]}, but {closed[lacking[0]]}")
    banned = forbidden(process, service)
    allowed = declared - banned.keys() - closed.keys()
    primitives = agent.mapping.primitives
    offers = {
        name: (set(item.grants) - closed.keys()) | (set(item.if_allowed) & allowed)
        for name, item in primitives.items.items()
        if not _is_of_no_use(item.grants, closed)
    }
    safe = {name: grants for name, grants in offers.items() if grants.isdisjoint(banned)}
    if not primitives.items:  # with no primitives there is nothing to choose, and all is granted
        chosen, granted = [], allowed
        if resolved.sandbox and not agent.adapter.CAPABILITIES.enforces:
            granted = allowed | ALWAYS_POSSIBLE  # only the sandbox holds it back
            if unheld := sorted(granted & banned.keys()):
                cause = f"{agent.agent.runtime} has {unheld[0]} even in a sandbox"
                raise Unsatisfiable(f"{cause}, which {banned[unheld[0]]}")
    else:
        only_one = primitives.select == "one"
        chosen = _smallest(safe, require) if only_one else _combination(safe, require, declared)
        granted = {permission for name in chosen for permission in safe[name]}
        if require - granted or (only_one and not chosen):
            raise Unsatisfiable(_why_not(agent, offers, safe, require, banned))

    def ordered(permissions: Iterable[str]) -> list[str]:
        return [name for name in service.permissions if name in permissions]

    extra = ordered(granted - declared)
    givers = " and ".join(name for name in chosen if safe[name] - declared)
    beyond = f"{agent.agent.runtime}'s {givers} also grants {', '.join(extra)}, beyond tools.allow"
    return Permissions(
        role="writer" if resolved.verification or granted & set(service.writing) else "reader",
        require=ordered(require),
        declared=ordered(declared),
        deny=ordered(process.isolation.deny),
        granted=ordered(granted),
        extra=extra,
        withheld=ordered(declared - granted),
        primitives=chosen,
        enforced=agent.adapter.CAPABILITIES.enforces or resolved.sandbox is not None,
        contract=agent.mapping.contract,
        scope=process.workspace.scope,
        warnings=([beyond] if extra and givers else []) + agent.inherited.warnings,
    )


def _is_of_no_use(grants: list[str], closed: dict[str, str]) -> bool:
    """Whether this is a tool for writing or fetching, in a sandbox that prevents just that."""
    purposes = {"repository.write", "network"}.intersection(grants)
    return "process.execute" not in grants and not purposes.isdisjoint(closed)


def _smallest(safe: dict[str, set[str]], require: set[str]) -> list[str]:
    """Pick the smallest primitive that grants all of `require`, or none."""
    covering = [name for name, grants in safe.items() if require <= grants]
    return sorted(covering, key=lambda name: len(safe[name]))[:1]


def _combination(safe: dict[str, set[str]], require: set[str], declared: set[str]) -> list[str]:
    chosen = {name for name, grants in safe.items() if grants <= declared}
    needed: list[str] = []
    for permission in sorted(require):
        if not any(permission in safe[name] for name in (*chosen, *needed)):
            needed += _smallest(safe, {permission})
    for name in list(needed):  # a later, larger pick may have made an earlier one needless
        others = {p for other in (*chosen, *needed) if other != name for p in safe[other]}
        if require <= others:
            needed.remove(name)
    return [name for name in safe if name in chosen or name in needed]


def _why_not(
    agent: ResolvedAgent,
    offers: dict[str, set[str]],
    safe: dict[str, set[str]],
    require: set[str],
    banned: dict[str, str],
) -> str:
    runtime = agent.agent.runtime
    lacking = require - {permission for grants in safe.values() for permission in grants}
    wanted = lacking or require
    withheld = f"would withhold {', '.join(sorted(wanted))}, which it requires"
    message = withheld if wanted else "has no safe mode"
    unsafe = _smallest({n: g for n, g in offers.items() if n not in safe}, wanted)
    if not unsafe:
        return f"{runtime} {message}: none of its primitives grants that"
    culprit = min(offers[unsafe[0]] & banned.keys())
    return f"{runtime} {message}: its {unsafe[0]} also grants {culprit}, which {banned[culprit]}"
