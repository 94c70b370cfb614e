"""The page of one run, and its files as text."""

from typing import Annotated, Any

from litestar import Response, get
from litestar.params import FromPath, FromQuery, QueryParameter

from agister.record.journal import RECORD, record_json
from agister.record.log_cache import log_of
from agister.record.redact import scrubber_in
from agister.web.api.artifacts import read_named_file
from agister.web.pages.jinja import page
from agister.web.runview.view import view_of
from agister.web.site import TheSite

Position = Annotated[int | None, QueryParameter(ge=1)]


@get("/runs/{run_id:str}", sync_to_thread=True)
def run_page(
    site: TheSite,
    run_id: FromPath[str],
    step: FromQuery[str] = "",
    at: Position = None,
    tools: Position = None,
) -> Response[Any]:
    """`at` is the event to replay to, and `tools` the last of the step's tool calls to list."""
    run_id = site.run_id(run_id)
    with log_of(site.store.folder(run_id)) as log:
        view = view_of(site.store, run_id, log, step, at)
        return page("run.html", scrubber=view.scrubber, view=view, chosen_step=step, tools=tools)


@get("/runs/{run_id:str}/file", sync_to_thread=True)
def run_file(site: TheSite, run_id: FromPath[str], path: FromQuery[str]) -> Response[str]:
    run = site.run(run_id)
    content = record_json(run.record) if path == RECORD else read_named_file(run, path)
    text = scrubber_in(run.folder).text(content.decode(errors="replace"))
    return Response(text, media_type="text/plain")
