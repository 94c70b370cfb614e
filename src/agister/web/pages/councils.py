"""The form that starts a council, and a council's deliverable as a file."""

from typing import Any

from litestar import Response, get
from litestar.params import FromPath, FromQuery
from litestar.types import ControllerRouterHandler

from agister.operations.scope import TheSite
from agister.record.council import MODES
from agister.record.redact import scrubber_in
from agister.web.errors import Refusal
from agister.web.faults import about
from agister.web.pages.jinja import page


@get("/council", sync_to_thread=True)
def council_page(site: TheSite, dir: FromQuery[str | None] = None) -> Response[Any]:
    launch = site.launch(dir)
    return page(
        "council.html",
        councils=launch.settings.names("council"),
        agents=launch.settings.names("agent"),
        modes=MODES,
        directory=str(launch.directory),
    )


@get("/runs/{run_id:str}/deliverable", sync_to_thread=True)
def deliverable_file(
    site: TheSite, run_id: FromPath[str], step: FromQuery[str] = "", format: FromQuery[str] = "md"
) -> Response[bytes]:
    from agister.deliverables import export, file_name

    run = site.run(run_id)
    found = [c for c in run.record.councils if step in ("", c.step) and c.signed is not None]
    if not found:
        raise Refusal(404, f"no council of run {run.record.run_id} has delivered there", "step")
    with about("format"):
        data = export(found[-1], format, scrubber_in(run.folder))
    headers = {"Content-Disposition": f'attachment; filename="{file_name(found[-1], format)}"'}
    return Response(data, media_type="application/octet-stream", headers=headers)


ROUTES: list[ControllerRouterHandler] = [council_page, deliverable_file]
