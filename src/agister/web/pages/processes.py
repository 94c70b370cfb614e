"""The page of live programs."""

from collections import Counter

from agister.common.files import MIB
from agister.reports.live.listing import list_live
from agister.web.pages.jinja import Html, page, page_route
from agister.web.site import TheSite

_MAX_ROWS = 200


@page_route("/processes")
def processes_page(site: TheSite) -> Html:
    live = list_live(site.store.home)
    of_run = Counter(program.run_id for program in live.programs)
    return page("processes.html", live=live, of_run=of_run, max_rows=_MAX_ROWS, mib=MIB)
