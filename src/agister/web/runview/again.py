"""What the forms that continue a run, or run it again, show of it."""

from typing import NamedTuple

from agister.common.durations import show_duration
from agister.common.text import count
from agister.record.errors import details_of
from agister.record.model import Record, Spend, spend_of
from agister.reports.cards.limits import resume_flags

_OWNERS = {"run": "The run", "workflow": "The workflow", "council": "The council"}
_FIELDS = {
    "--timeout": "timeout",
    "--max-cost": "max_cost_usd",
    "--max-calls": "guardrails.max_calls",
}


class LimitHit(NamedTuple):
    words: str
    field: str | None = None  # of the Continue form, if one replaces that limit
    suggested: str = ""


def used_by(record: Record) -> Spend:
    """Return what a new limit counts as used: the run's own, and that of those it continues."""
    return (record.carried or Spend()).plus(spend_of(record.result))


def limit_hit(record: Record) -> LimitHit | None:
    error, flags = record.result.error, resume_flags(record)
    if error is None or flags == []:
        return None
    limit = details_of(error).limit
    if limit is None:
        words = "A limit stopped the run."
    else:
        amount = {
            "timeout": f"time limit of {show_duration(limit.value)}",
            "max_calls": f"limit of {count(int(limit.value), 'call')}",
        }.get(limit.name, f"cost limit of ${limit.value:g}")
        owner = "The home" if limit.scope == "home" else _OWNERS.get(limit.scope, "A step")
        words = f"{owner} reached its {amount}."
        if limit.name == "max_calls":
            words += " Those calls count towards a new limit."
    if flags is None or (limit and limit.scope == "home"):
        return LimitHit(f"{words} No field here changes that: raise it in the settings first.")
    return LimitHit(words, _FIELDS[flags[0]], flags[1])
