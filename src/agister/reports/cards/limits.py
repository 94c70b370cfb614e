"""How to go on after a limit stopped a run. `run` and `runs next` both advise this."""

import math

from agister.common.durations import show_duration
from agister.record.errors import details_of
from agister.record.model import Record, Spend, spend_of

OWN_LIMIT_ADVICE = "The limit is a step's own, which only the settings can raise"


def resume_flags(record: Record) -> list[str] | None:
    """Return the flags with which `runs resume` doubles the limit that stopped the run.

    A limit counts what was already used, so a bare resume would stop again at once. The list is
    empty if no limit stopped the run. None means a step's own limit, which no flag replaces.
    """
    error = record.result.error
    if error is None or error.kind not in ("timeout", "budget"):
        return []
    limit = details_of(error).limit
    if limit and limit.scope == "step":
        return None
    # A stop by the agent itself may not say whose cost limit it met. That is taken as the run's.
    if limit is None and error.kind == "timeout":
        return None
    reached = limit.value if limit else 0
    if limit and limit.name == "max_calls":
        return ["--max-calls", str(2 * int(reached))]
    spent = (record.carried or Spend()).plus(spend_of(record.result))
    if error.kind == "timeout":
        seconds = max(reached, record.request.timeout or 0, spent.seconds, 1)
        return ["--timeout", show_duration(60 * math.ceil(2 * seconds / 60))]
    usd = max(reached, record.request.max_cost_usd or 0, spent.cost.known_usd, 0.005)
    return ["--max-cost", f"{math.ceil(usd * 200) / 100:.2f}"]
