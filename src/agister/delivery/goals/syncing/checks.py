"""Sort the failed checks of a pull request's head by whether its own work can be the cause."""

from collections.abc import Collection
from dataclasses import dataclass, field

from agister.delivery.forge.interface import Forge
from agister.delivery.forge.model import Check


@dataclass
class Checks:
    listed: list[Check]  # all of them
    pending: list[Check]
    failed: list[Check] = field(default_factory=list)  # and not on the base
    pending_on_base: list[Check] = field(default_factory=list)  # failed here
    failed_on_base: list[Check] = field(default_factory=list)
    answered: list[Check] = field(default_factory=list)  # failed, and have had their round
    is_mended_on_base: bool = False  # one of `failed` did so on the base too, and passes there now


def event_of_check(check: Check, head: str) -> str:
    """Name it by commit and name, so that a rerun which fails again buys no second round."""
    return f"check {head} {check.name}"


def read_checks(
    forge: Forge, number: int, head: str, base: str, fork: str, answered: Collection[str]
) -> Checks:
    """`base` is the target's tip, and `fork` is its commit that the branch stands on."""
    listed = forge.checks(head, number)
    checks = Checks(listed, pending=[check for check in listed if check.state == "pending"])
    failed = [check for check in listed if check.state == "failed"]
    checks.answered = [check for check in failed if event_of_check(check, head) in answered]
    if not (new := [check for check in failed if check not in checks.answered]):
        return checks
    at_tip = _states(forge, base)
    at_fork = at_tip if fork == base else _states(forge, fork)
    for check in new:
        now, before = at_tip.get(check.name), at_fork.get(check.name)
        if now == "passed":
            checks.failed.append(check)
            checks.is_mended_on_base |= before == "failed"
        elif "failed" in (now, before):
            checks.failed_on_base.append(check)
        elif "pending" in (now, before):
            checks.pending_on_base.append(check)
        else:
            checks.failed.append(check)
    return checks


def _states(forge: Forge, commit: str) -> dict[str, str]:
    return {check.name: check.state for check in forge.checks(commit)}
