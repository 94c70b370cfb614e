"""A cost in words. Unknown is never shown as zero."""

from collections.abc import Iterable

from agister.record.model import Call, Cost


def has_open_turn(calls: Iterable[Call]) -> bool:
    """Whether a turn is under way. It reports its cost only when it ends."""
    return any(turn.status == "running" for call in calls for turn in call.turns)


def show_cost(cost: Cost, is_spending: bool = False) -> str:
    digits = 4 if 0 < cost.known_usd < 0.1 else 2
    known = f"${cost.known_usd:.{digits}f}"
    if cost.usd is None or is_spending:
        words = f"at least {known}" if cost.known_usd else "cost unknown"
        return f"{words}, still spending" if is_spending else words
    return f"about {known}" if cost.estimated else known
