"""The list of runs below the approvals that wait, the page of one run, and its files as text."""

from datetime import UTC, datetime

from litestar import Response
from litestar.params import FromPath, FromQuery

from agister.common.errors import AgisterError
from agister.common.log_text import plain
from agister.operations.live.needs import list_needs
from agister.record.index.entries import Entry, microseconds, started_at
from agister.record.index.query import Page
from agister.record.journal import RECORD, record_json
from agister.record.log_cache import log_of
from agister.record.model import LIVE
from agister.record.redact import scrubber_in, scrubber_of
from agister.record.store import is_run_id
from agister.web.api.artifacts import read_named_file
from agister.web.api.events import Ordinal
from agister.web.auth import AnyRequest
from agister.web.pages.filter_form import FilterForm, filtered_page
from agister.web.pages.jinja import Html, page, page_route
from agister.web.runview.view import RunView
from agister.web.site import TheSite

_PAGE = 50
_MAX_WAITING = 5


@page_route("/")
def runs_page(request: AnyRequest, site: TheSite, before: FromQuery[str] = "") -> Html:
    def find(form: FilterForm) -> dict[str, Page]:
        if before and not is_run_id(before):
            raise AgisterError("`before` is not the whole id of a run; start from the newest runs")
        return {"listed": site.runs(form.as_filter(), _PAGE, before or None)}

    return filtered_page(
        "runs.html",
        request,
        site.store,
        find,
        before=before,
        listed=Page([], has_more=False),
        waiting=list_needs(site.store.home, _MAX_WAITING, with_goals=False),
        scrub=scrubber_of().text,
        seconds_of=_seconds,
    )


def _seconds(run: Entry) -> float | None:
    if run.status in LIVE:
        return max(1, (microseconds(datetime.now(UTC)) - started_at(run)) // 1_000_000)
    return run.timing.seconds if run.timing else None


@page_route("/runs/{run_id:str}")
def run_page(
    site: TheSite,
    run_id: FromPath[str],
    step: FromQuery[str] = "",
    at: Ordinal = None,
    tools: Ordinal = None,
) -> Html:
    """`at` is the event to replay to, and `tools` the last of the step's tool calls to list.

    Without `step`, a failed run opens on the step that failed. `.` is the whole run.
    """
    run_id = site.run_id(run_id)
    with log_of(site.store.folder(run_id)) as log:
        view = RunView(site.store, run_id, log, step, at)
        chosen = view.chosen_step
        return page("run.html", scrubber=view.scrubber, view=view, chosen_step=chosen, tools=tools)


@page_route("/runs/{run_id:str}/file")
def run_file(site: TheSite, run_id: FromPath[str], path: FromQuery[str]) -> Response[str]:
    run = site.run(run_id)
    content = record_json(run.record) if path == RECORD else read_named_file(run, path)
    text = content.decode(errors="replace")
    text = scrubber_in(run.folder).text(plain(text) if path.endswith(".log") else text)
    return Response(text, media_type="text/plain")
