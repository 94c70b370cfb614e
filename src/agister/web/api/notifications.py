"""List the notifications, and mark them as read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from litestar.params import FromPath, FromQuery, QueryParameter
from msgspec import Struct

from agister.common.errors import AgisterError, reason
from agister.notifications.inbox import MAX_KEPT, Inbox, Notification, State
from agister.web.api.openapi import action_route, read_route
from agister.web.site import Site, TheSite

_TAGS = ["Notifications"]


class Notifications(Struct):
    notifications: list[Notification]
    has_more: bool


class Unread(Struct):
    count: int


@read_route("/notifications", tags=_TAGS)
def list_notifications(
    site: TheSite,
    unread: FromQuery[bool] = False,
    limit: Annotated[int, QueryParameter(ge=1, le=MAX_KEPT)] = MAX_KEPT,
) -> Notifications:
    """Newest first. With `unread`, only those that are not marked as read."""
    chosen = Inbox(site.store.home).read().newest_first(only_unread=unread)
    return Notifications(chosen[:limit], len(chosen) > limit)


@read_route("/notifications/unread-count", tags=_TAGS)
def unread_count(site: TheSite) -> Unread:
    """How many are not marked as read."""
    return Unread(Inbox(site.store.home).read().unread)


@action_route("/notifications/{notification_id:str}/read", tags=_TAGS)
def mark_read(site: TheSite, notification_id: FromPath[str]) -> Notification:
    """Mark one as read."""
    with _changing(site) as state:
        for each in state.notifications:
            if each.id == notification_id:
                each.read = True
                return each
    message = f"there is no notification {notification_id!r}; GET /notifications lists them"
    raise AgisterError(message, field="notification_id", category="not_found")


@action_route("/notifications/read-all", tags=_TAGS)
def mark_all_read(site: TheSite) -> Unread:
    """Mark all as read. It answers with the new unread count."""
    with _changing(site) as state:
        for each in state.notifications:
            each.read = True
    return Unread(state.unread)


@contextmanager
def _changing(site: Site) -> Iterator[State]:
    try:
        with Inbox(site.store.home).changing() as state:
            yield state
    except OSError as error:
        fix = "free some space, or make home writable"
        cause = f"cannot write the inbox ({reason(error)})"
        raise AgisterError(cause, fix, category="conflict") from None
