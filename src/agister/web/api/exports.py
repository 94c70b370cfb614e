"""A council's deliverable, in any format. The answer is the file, so the run stays as it is."""

from typing import Annotated

from litestar import Response
from litestar.params import FromPath
from msgspec import Meta, Struct

from agister.deliverables.formats import require_format
from agister.operations.errors import blaming
from agister.record.council import FORMATS
from agister.reports.deliverable import council_of, rendered
from agister.web.api.artifacts import BINARY, attachment
from agister.web.api.openapi import action_route
from agister.web.site import TheSite


class Export(Struct, forbid_unknown_fields=True):
    format: Annotated[str, Meta(description=f"One of {', '.join(FORMATS)}")] = "md"
    step: Annotated[str | None, Meta(description="The council's, if the run has several")] = None


@action_route("/runs/{run_id:str}/exports", media_type=BINARY)
def export_deliverable(site: TheSite, run_id: FromPath[str], data: Export) -> Response[bytes]:
    """Make a council's deliverable again from the record, and answer with the redacted file."""
    record = site.run(run_id).record
    with blaming("format"):
        require_format(data.format)
    outer = [council for council in record.councils if council.parent is None]
    is_step = outer and (data.step is not None or len(outer) > 1)
    with blaming("step" if is_step else "run_id", "conflict"):
        council = council_of(record, data.step)
    file = rendered(record, council, data.format)
    return attachment(file.name, file.data)
