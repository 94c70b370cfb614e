"""Find the goal whose unmerged files a chat began from."""

from contextlib import suppress

from agister.common.errors import AgisterError
from agister.delivery.goals.store import GoalStore
from agister.record.model import Record
from agister.record.store import Store


def unmerged_goal(store: Store, record: Record) -> str | None:
    """Return the id of the goal that the session, or one that it opens, is about, until done."""
    with suppress(AgisterError):  # the earlier session or the goal was deleted
        while (session := record.request.interactive) and session.opens:
            record = store.read(session.opens)
        if session and session.goal and GoalStore(store.home).read(session.goal).status != "done":
            return session.goal
    return None
