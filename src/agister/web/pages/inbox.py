"""The page of notifications."""

from litestar.params import FromQuery

from agister.notifications.inbox import Inbox
from agister.web.pages.jinja import Html, page, page_route
from agister.web.site import TheSite

_STYLES = {  # the status whose colour it takes, and its words
    "run.waiting": ("paused", "asked for approval"),
    "goal.waiting": ("paused", "goal needs you"),
    "goal.done": ("completed", "goal done"),
    "goal.failed": ("failed", "goal failed"),
    "goal.cancelled": ("skipped", "goal cancelled"),
    "webhook.failed": ("failed", "webhook failed"),
}


@page_route("/notifications")
def notifications(site: TheSite, unread: FromQuery[bool] = False) -> Html:
    state = Inbox(site.store.home).read()
    shown = state.newest_first(only_unread=unread)
    rows = [(each, *_STYLES.get(each.type, [each.type.partition(".")[2]] * 2)) for each in shown]
    return page("inbox.html", rows=rows, unread=state.unread, only_unread=unread)
