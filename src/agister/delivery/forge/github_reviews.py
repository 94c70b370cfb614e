"""Leave a review on GitHub, or bring the earlier one up to date."""

from typing import Any

from msgspec import Struct

from agister.delivery.forge.github_api import Account, pages
from agister.delivery.forge.interface import ForgeError
from agister.delivery.forge.model import ForgeProject, InlineComment, PullRequest
from agister.delivery.forge.program import decoded, request
from agister.delivery.forge.review_marks import (
    added_to,
    has_persons_words,
    mark_of,
    marked,
    withdrawn,
)


class _Posted(Struct, kw_only=True):
    id: int
    user: Account | None
    body: str
    html_url: str
    state: str = ""  # of a review

    def is_by(self, login: str, key: str) -> bool:
        mark = mark_of(self.body)
        return bool(mark and mark[0] == key and self.user and self.user.login == login)


class _Inline(_Posted, kw_only=True):
    path: str
    line: int | None = None  # none once a push has changed that line
    in_reply_to_id: int | None = None


def put_review(
    project: ForgeProject,
    login: str,
    pull_request: PullRequest,
    key: str,
    body: str,
    inline: list[InlineComment],
    withdraw: bool,
) -> str:
    """Each step looks at what is there first, so a call that broke off can be made again."""
    path = f"repos/{project.path}/pulls/{pull_request.number}/reviews"
    what = f"review pull request {pull_request.number}"
    body = marked(body, key)
    reviews = [review for page in pages(project, path, list[_Posted], what) for review in page]
    if any(each.state == "PENDING" and each.user and each.user.login == login for each in reviews):
        cause = f"could not {what}: GitHub takes no other while your own review is pending"
        raise ForgeError(
            cause, f"submit or discard that at {pull_request.url}/files, and try again"
        )
    earlier = next((review for review in reviews if review.is_by(login, key)), None)
    if earlier is None:
        comments = [_fields(comment, key) for comment in inline]
        review = {"commit_id": pull_request.head, "event": "COMMENT", "body": body}
        reply = request(project, "POST", path, {**review, "comments": comments}, what=what)
        return decoded(reply, _Posted, what).html_url
    _update_inline(project, login, pull_request, key, inline, withdraw, what)
    body += added_to(earlier.body)
    if earlier.body != body:
        request(project, "PUT", f"{path}/{earlier.id}", {"body": body}, what=what)
    return earlier.html_url


def _update_inline(
    project: ForgeProject,
    login: str,
    pull_request: PullRequest,
    key: str,
    inline: list[InlineComment],
    withdraw: bool,
    what: str,
) -> None:
    """Edit, add and remove comments. One that a person answered or wrote in is not removed."""
    pulls = f"repos/{project.path}/pulls"
    path = f"{pulls}/{pull_request.number}/comments"
    posted = [comment for page in pages(project, path, list[_Inline], what) for comment in page]
    answered = {comment.in_reply_to_id for comment in posted}
    left = [
        comment for comment in posted if comment.is_by(login, key) and not comment.in_reply_to_id
    ]

    def edit(old: _Inline, body: str) -> None:
        if old.body != body:
            request(project, "PATCH", f"{pulls}/comments/{old.id}", {"body": body}, what=what)

    for comment in inline:
        fields = _fields(comment, key)
        place = ((key, comment.key), comment.file, comment.line)
        same = next((old for old in left if (mark_of(old.body), old.path, old.line) == place), None)
        if same:
            left.remove(same)
            edit(same, fields["body"] + added_to(same.body))
        else:
            request(project, "POST", path, {**fields, "commit_id": pull_request.head}, what=what)
    for old in left if withdraw else ():
        if old.id in answered or has_persons_words(old.body):
            edit(old, withdrawn(old.body))
        else:
            request(project, "DELETE", f"{pulls}/comments/{old.id}", what=what)


def _fields(comment: InlineComment, key: str) -> dict[str, Any]:
    body = marked(comment.body, key, comment.key)
    return {"path": comment.file, "line": comment.line, "side": "RIGHT", "body": body}
