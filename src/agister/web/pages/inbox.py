"""The page of notifications."""

from typing import Any

from litestar import Response, get
from litestar.params import FromQuery

from agister.notifications.inbox import Inbox
from agister.web.pages.jinja import page
from agister.web.site import TheSite

_STYLES = {  # the status whose colour it takes, and its words
    "run.waiting": ("paused", "asked for approval"),
    "webhook.failed": ("failed", "webhook failed"),
}


@get("/notifications", sync_to_thread=True)
def notifications(site: TheSite, unread: FromQuery[bool] = False) -> Response[Any]:
    state = Inbox(site.store.home).read()
    shown = [each for each in reversed(state.notifications) if not (unread and each.read)]
    rows = [(each, *_STYLES.get(each.type, [each.type.partition(".")[2]] * 2)) for each in shown]
    return page("inbox.html", rows=rows, unread=state.unread, only_unread=unread)
