"""`runs report --post`: leave a run's review on its pull request, or update the last one."""

from collections.abc import Iterable
from typing import cast

from msgspec import Struct

from agister.common.advice import agister_command, agister_command_in
from agister.common.errors import AgisterError
from agister.common.files import digest, hex_of
from agister.common.home import state_folder
from agister.delivery.forge.connect import forge_for
from agister.delivery.forge.interface import Forge, ForgeError
from agister.delivery.forge.model import ForgeKind, ForgeProject
from agister.delivery.forge.review_marks import mark_of
from agister.delivery.goals.git.state import holding
from agister.delivery.reviews.diff_lines import shown_lines
from agister.delivery.reviews.text import missing_reviews, review_text
from agister.record.request import ReviewedPullRequest
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.diffs import diffs_of
from agister.reports.page.build import Page


class NotPosted(AgisterError):
    category = "conflict"


class PostedReview(Struct, kw_only=True):
    url: str
    pull_request: int
    head: str
    inline_comments: int
    is_complete: bool  # every reviewer answered


def post_review(run: RunFolder, page: Page, store: Store) -> PostedReview:
    record, pull = run.record, _postable(run, page, store)
    project = ForgeProject(kind=cast(ForgeKind, pull.forge), host=pull.host, path=pull.project)
    forge, directory = forge_for(project), record.request.dir or record.request.cwd
    diffs = diffs_of(run)
    shown = {place: old for diff in diffs for place, old in shown_lines(diff).items()}
    places = (place.path for place in (*record.forks, record.in_place) if place)
    roots, key = [*places, str(store.home)], hex_of(digest(record.workflow))[:16]
    unshown = _unshown(pull, shown) if diffs else []
    is_complete = not missing_reviews(page)  # if not, a finding that it lacks may still stand
    # Two posts at once would each find no review to update.
    with holding(state_folder(store.home, "posting") / hex_of(digest(pull.url))[:16]):
        now = forge.pull_request(pull.number)
        if (now.head, now.base) != (pull.head, pull.base):
            reviewed = f"run {record.run_id} reviewed {pull.head[:12]} for {pull.base}"
            cause = f"{reviewed}, but the pull request is now {now.head[:12]} for {now.base}"
            again = agister_command_in(directory, "run", "--reuse", record.run_id, "--pr", pull.url)
            raise NotPosted(cause, f"review it again with `{again}`, and post that run")
        earlier = "" if is_complete else _earlier_body(forge, pull.number, key)
        text = review_text(page, pull.head, shown, unshown, roots, earlier)
        try:
            url = forge.put_review(now, key, text.body, text.inline, withdraw=is_complete)
        except ForgeError as error:
            # Its diff can differ from git's: it leaves out large files, and finds other renames.
            if not text.inline or error.http_status not in (400, 422):
                raise
            text = review_text(page, pull.head, {}, unshown, roots, earlier)
            url = forge.put_review(now, key, text.body, text.inline, withdraw=is_complete)
    return PostedReview(
        url=url,
        pull_request=pull.number,
        head=pull.head,
        inline_comments=len(text.inline),
        is_complete=is_complete,
    )


def _earlier_body(forge: Forge, number: int, key: str) -> str:
    login = forge.login()
    own = (each.body for each in forge.comments(number) if each.author == login)
    return next((body for body in own if mark_of(body) == (key, None)), "")


def _unshown(pull: ReviewedPullRequest, shown: Iterable[tuple[str, int]]) -> list[str]:
    """Return the files whose new text is in no diff, first those that the fork lacked too."""
    files = set(pull.written) - {file for file, _ in shown}
    return sorted(files, key=lambda file: (file not in pull.left_out, file))


def _postable(run: RunFolder, page: Page, store: Store) -> ReviewedPullRequest:
    record, run_id = run.record, run.record.run_id
    if (pull := record.request.pull_request) is None:
        cause = f"run {run_id} reviewed no pull request, so there is nowhere to post it"
        raise NotPosted(cause, "post a run that was started with --pr")
    if run.folder.resolve() != store.folder(run_id).resolve():
        # It names the host that the user's login would be sent to.
        cause = f"{run.folder} is an exported copy, which anyone could have written"
        raise NotPosted(cause, "post the run where it was made")
    if not page.has_result:
        next_steps = agister_command("runs", "next", run_id)
        cause = f"run {run_id} is {record.status}, with no review to post"
        raise NotPosted(cause, f"see `{next_steps}`")
    if page.verdict is None and page.findings is None:
        why = "gave no verdict or findings" if record.calls else "found no change to review"
        raise NotPosted(f"run {run_id} {why}, so there is nothing to post")
    return pull
