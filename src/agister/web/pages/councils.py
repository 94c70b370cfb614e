"""The form that starts a council, and a council's deliverable as a file."""

from typing import Any

from litestar import Response, get
from litestar.params import FromPath, FromQuery

from agister.common.errors import AgisterError
from agister.operations.errors import blaming
from agister.record.council import MODES
from agister.record.redact import scrubber_in
from agister.web.pages.jinja import page
from agister.web.site import TheSite


@get("/council", sync_to_thread=True)
def council_page(site: TheSite, dir: FromQuery[str | None] = None) -> Response[Any]:
    project = site.project(dir)
    return page(
        "council.html",
        councils=project.settings.names("council"),
        agents=project.settings.names("agent"),
        modes=MODES,
        directory=str(project.directory),
    )


@get("/runs/{run_id:str}/deliverable", sync_to_thread=True)
def deliverable_file(
    site: TheSite, run_id: FromPath[str], step: FromQuery[str] = "", format: FromQuery[str] = "md"
) -> Response[bytes]:
    from agister.deliverables import export, file_name

    run = site.run(run_id)
    delivered = [c for c in run.record.councils if step in ("", c.step) and c.signed is not None]
    if not delivered:
        message = f"no council of run {run.record.run_id} has delivered there"
        raise AgisterError(message, field="step", category="not_found")
    with blaming("format"):
        data = export(delivered[-1], format, scrubber_in(run.folder))
    headers = {"Content-Disposition": f'attachment; filename="{file_name(delivered[-1], format)}"'}
    return Response(data, media_type="application/octet-stream", headers=headers)
