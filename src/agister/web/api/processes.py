"""List the live programs, and stop one."""

from litestar.params import FromPath

from agister.operations.live.programs import StoppedProgram, stop_program
from agister.record.redact import redacted
from agister.reports.live.listing import Listing, list_live
from agister.web.api.openapi import action_route, failures, read_route
from agister.web.site import TheSite

_TIMEOUT = 10  # seconds for which a request waits for the runner


@read_route("/processes", responses=failures())
def list_processes(site: TheSite) -> Listing:
    """The live programs of all runs, and what waits, as `agister ps --json` gives them."""
    return redacted(list_live(site.store.home))


@action_route("/runs/{run_id:str}/programs/{program_id:str}/stop")
def stop(site: TheSite, run_id: FromPath[str], program_id: FromPath[str]) -> StoppedProgram:
    """Cancel the run, if that program still lives. Of a lost run, end that program alone."""
    return stop_program(site.store, site.run_id(run_id), program_id, _TIMEOUT)
