"""The form that starts a council, and a council's deliverable as a file."""

from litestar import Response
from litestar.params import FromPath, FromQuery

from agister.common.errors import AgisterError
from agister.deliverables.formats import export, file_name
from agister.operations.errors import blaming
from agister.record.council import MODES
from agister.record.redact import scrubber_in
from agister.web.api.artifacts import attachment
from agister.web.pages.jinja import Html, page, page_route
from agister.web.site import TheSite


@page_route("/council")
def council_page(site: TheSite, dir: FromQuery[str | None] = None) -> Html:
    project = site.project(dir)
    return page(
        "council.html",
        councils=project.settings.names("council"),
        agents=project.settings.names("agent"),
        modes=MODES,
        directory=str(project.directory),
    )


@page_route("/runs/{run_id:str}/deliverable")
def deliverable_file(
    site: TheSite, run_id: FromPath[str], step: FromQuery[str] = "", format: FromQuery[str] = "md"
) -> Response[bytes]:
    run = site.run(run_id)
    drafted = [
        c for c in run.record.councils if (c.step == step if step else not c.parent) and c.drafts
    ]
    if not drafted:
        message = f"no council of run {run.record.run_id} has a draft there"
        raise AgisterError(message, field="step", category="not_found")
    council = ([c for c in drafted if c.signed is not None] or drafted)[-1]
    with blaming("format"):
        data = export(council, format, scrubber_in(run.folder))
    name = file_name(council, format)
    if council.signed is None:  # only here, since programs count on the plain name
        name = ".unfinished-draft.".join(name.rsplit(".", 1))
    return attachment(name, data)
