"""All of a goal's diff as text, for what its page leaves out."""

from litestar import Response
from litestar.params import FromPath

from agister.delivery.goals.git.worktree import diff_of
from agister.operations.goals import goal_view
from agister.record.redact import scrubber_of
from agister.reports.patches import text_of_patch
from agister.web.pages.jinja import page_route
from agister.web.site import TheSite


@page_route("/goals/{goal_id:str}/diff")
def goal_diff_text(site: TheSite, goal_id: FromPath[str]) -> Response[str]:
    patch = text_of_patch(diff_of(goal_view(site, goal_id)))
    return Response(scrubber_of().text(patch), media_type="text/plain")
