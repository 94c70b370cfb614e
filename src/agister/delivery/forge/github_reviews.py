"""Leave a review on GitHub, or bring the earlier one up to date."""

from typing import Any

from msgspec import Struct

from agister.delivery.forge.github_api import Account, pages
from agister.delivery.forge.model import ForgeProject, InlineComment, PullRequest
from agister.delivery.forge.program import decoded, request
from agister.delivery.forge.review_marks import mark_of, marked

_WITHDRAWN = "The latest review does not report this here."


class _Posted(Struct, kw_only=True):
    id: int
    user: Account | None
    body: str
    html_url: str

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
) -> str:
    """Each step looks at what is there first, so a call that broke off can be made again."""
    path = f"repos/{project.path}/pulls/{pull_request.number}/reviews"
    what = f"review pull request {pull_request.number}"
    body = marked(body, key)
    reviews = [review for page in pages(project, path, list[_Posted], what) for review in page]
    earlier = next((review for review in reviews if review.is_by(login, key)), None)
    if earlier is None:
        comments = [_fields(comment, key) for comment in inline]
        review = {"commit_id": pull_request.head, "event": "COMMENT", "body": body}
        reply = request(project, "POST", path, {**review, "comments": comments}, what=what)
        return decoded(reply, _Posted, what).html_url
    _update_inline(project, login, pull_request, key, inline, what)
    if earlier.body != body:
        request(project, "PUT", f"{path}/{earlier.id}", {"body": body}, what=what)
    return earlier.html_url


def _update_inline(
    project: ForgeProject,
    login: str,
    pull_request: PullRequest,
    key: str,
    inline: list[InlineComment],
    what: str,
) -> None:
    """Edit, add and remove comments. One that has a reply stays, so that the reply makes sense."""
    pulls = f"repos/{project.path}/pulls"
    path = f"{pulls}/{pull_request.number}/comments"
    posted = [comment for page in pages(project, path, list[_Inline], what) for comment in page]
    answered = {comment.in_reply_to_id for comment in posted}
    left = [comment for comment in posted if comment.is_by(login, key)]

    def edit(old: _Inline, body: str) -> None:
        if old.body != body:
            request(project, "PATCH", f"{pulls}/comments/{old.id}", {"body": body}, what=what)

    for comment in inline:
        fields = _fields(comment, key)
        place = ((key, comment.key), comment.file, comment.line)
        same = next((old for old in left if (mark_of(old.body), old.path, old.line) == place), None)
        if same:
            left.remove(same)
            edit(same, fields["body"])
        else:
            request(project, "POST", path, {**fields, "commit_id": pull_request.head}, what=what)
    for old in left:
        if old.id not in answered:
            request(project, "DELETE", f"{pulls}/comments/{old.id}", what=what)
        elif not old.body.startswith(_WITHDRAWN):
            edit(old, f"{_WITHDRAWN}\n\n{old.body}")


def _fields(comment: InlineComment, key: str) -> dict[str, Any]:
    body = marked(comment.body, key, comment.key)
    return {"path": comment.file, "line": comment.line, "side": "RIGHT", "body": body}
