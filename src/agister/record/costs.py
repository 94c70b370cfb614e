"""A cost in words. Unknown is never shown as zero."""

from agister.record.model import Cost


def show_cost(cost: Cost) -> str:
    digits = 4 if 0 < cost.known_usd < 0.1 else 2
    known = f"${cost.known_usd:.{digits}f}"
    if cost.usd is None:
        return f"at least {known}" if cost.known_usd else "cost unknown"
    return f"about {known}" if cost.estimated else known
