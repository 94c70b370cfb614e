"""A cost in words. Unknown is never shown as zero."""

from agister.record.model import Cost


def show_cost(cost: Cost) -> str:
    known = (
        f"${cost.known_usd:.2f}"
        if cost.known_usd >= 0.1 or not cost.known_usd
        else f"${cost.known_usd:.4f}"
    )
    if cost.usd is None:
        return f"at least {known}" if cost.known_usd else "cost unknown"
    return f"about {known}" if cost.estimated else known
