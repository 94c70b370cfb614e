"""A project on GitLab, through `glab api`."""

import re
from datetime import datetime, timedelta
from itertools import islice
from typing import Literal
from urllib.parse import quote, unquote, urlsplit

from msgspec.structs import replace

from agister.delivery.forge import gitlab_checks, gitlab_review
from agister.delivery.forge import gitlab_records as records
from agister.delivery.forge.gitlab_api import Api
from agister.delivery.forge.interface import ForgeError, NotOnForge
from agister.delivery.forge.model import (
    Check,
    Comment,
    ForgeProject,
    InlineComment,
    Issue,
    ProposedCommit,
    PullRequest,
)
from agister.delivery.forge.program import request

_DEVELOPER = 30  # the lowest role that may push
_GHOST = "ghost"  # the account that inherits what a deleted one wrote
_TITLE_LIMIT = 255
_DRAFT = re.compile(r"(?i)\A(?:\s*(?:draft:|\[draft\]|\(draft\)))+\s*")
_UPLOAD = re.compile(r"(.*)/uploads/([0-9a-f]{32})/([^/]+)")
_REVIEW_GAP = timedelta(seconds=5)
# GitLab's own notes are in English, whatever language the account has.
_VERDICTS: dict[str, Literal["approved", "changes_requested"]] = {
    "approved this merge request": "approved",
    "requested changes": "changes_requested",
}
_STATES: dict[str, Literal["merged", "closed"]] = {"merged": "merged", "closed": "closed"}


class GitLab:
    def __init__(self, project: ForgeProject) -> None:
        self.project = project
        self._api = Api(project)
        self._root = self._api.root
        self._bots: dict[int, bool] = {}

    def login(self) -> str:
        return self._api.get("user", records.User, "read the account's name").username

    def default_branch(self) -> str:
        if branch := self._details().default_branch:
            return branch
        cause = f"{self.project.path} has no default branch that this account may see"
        raise ForgeError(cause, "push a first branch to it, or check `glab auth status`")

    def can_write(self, login: str) -> bool:
        if not login:
            return False
        path, what = f"{self._root}/members/all", f"read the role of {login}"
        # The query also finds parts of names, and display names, which anyone can choose.
        return any(
            member.username.lower() == login.lower()
            and member.access_level >= _DEVELOPER
            and member.state == member.membership_state == "active"
            for member in self._api.get_all(path, list[records.Member], what, query=login)
        )

    def issue(self, number: int) -> Issue:
        path, what = f"{self._root}/issues/{number}", f"read issue {number}"
        issue = self._api.get(path, records.Issue, what)
        return Issue(
            number=issue.iid,
            url=issue.web_url,
            title=issue.title,
            body=issue.description or "",
            author=_name(issue.author),
            is_open=issue.state == "opened",
            comments=self._comments(path, issue.web_url, what),
            is_confidential=bool(issue.confidential),
        )

    def open_issues(self, label: str) -> list[int]:
        path, what = f"{self._root}/issues", f"list the issues with the label {label}"
        query = {"state": "opened", "labels": label, "order_by": "created_at", "sort": "asc"}
        issues = self._api.get_all(path, list[records.Issue], what, **query)
        # GitLab reads `None`, `Any` and a comma as more than a name.
        having = (one for one in issues if label.casefold() in map(str.casefold, one.labels))
        return list(dict.fromkeys(issue.iid for issue in having))

    def attachment(self, url: str, limit: int) -> bytes | None:
        try:
            parts = urlsplit(url)
        except ValueError:
            return None
        upload = _UPLOAD.fullmatch(parts.path)
        if not upload or parts.netloc.lower() not in ("", self.project.host.lower()):
            return None
        owner, name = upload[1].lower(), unquote(upload[3])
        is_ours = owner == f"/{self.project.path.lower()}" or not (owner or parts.netloc)
        if not is_ours and owner.startswith("/-/project/"):
            is_ours = owner == f"/-/project/{self._details().id}"
        if not is_ours or "/" in name or name in (".", ".."):
            return None
        path = f"{self._root}/uploads/{upload[2]}/{quote(name, safe='')}"
        return request(self.project, "GET", path, what="fetch an upload", limit=limit).body

    def pull_request(self, number: int) -> PullRequest:
        path, what = f"{self._root}/merge_requests/{number}", f"read merge request {number}"
        return _pull_request(self._api.get(path, records.MergeRequest, what))

    def pull_requests_from(self, branch: str) -> list[PullRequest]:
        path, what = f"{self._root}/merge_requests", f"list the merge requests from {branch}"
        query = {"state": "all", "source_branch": branch, "order_by": "created_at", "sort": "desc"}
        listed = self._api.get_all(path, list[records.MergeRequest], what, **query)
        return [pull for pull in map(_pull_request, listed) if not pull.is_from_fork]

    def merged_pull_requests(self, limit: int) -> list[PullRequest]:
        path, what = f"{self._root}/merge_requests", "list the merged merge requests"
        query = {"state": "merged", "order_by": "updated_at", "sort": "desc"}
        listed = islice(self._api.each(path, list[records.MergeRequest], what, **query), limit)
        return list({each.iid: _pull_request(each) for each in listed}.values())

    def commits(self, number: int) -> list[ProposedCommit]:
        path = f"{self._root}/merge_requests/{number}/commits"
        what = f"list the commits of merge request {number}"
        return [
            ProposedCommit(
                author=each.author_name or "",
                message=each.message or "",
                is_merge=len(each.parent_ids or ()) > 1,
            )
            for each in reversed(self._api.get_all(path, list[records.ListedCommit], what))
        ]

    def open_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        fields = {
            "source_branch": branch,
            "target_branch": base,
            "title": f"Draft: {_DRAFT.sub('', title)}"[:_TITLE_LIMIT],  # no field makes a draft
            "description": body,
        }
        path, what = f"{self._root}/merge_requests", f"open a merge request from {branch}"
        return _pull_request(self._api.send("POST", path, fields, records.MergeRequest, what))

    def set_body(self, number: int, body: str) -> None:
        path, what = f"{self._root}/merge_requests/{number}", f"update merge request {number}"
        self._api.send("PUT", path, {"description": body}, records.MergeRequest, what)

    def comments(self, number: int) -> list[Comment]:
        url = f"https://{self.project.host}/{self.project.path}/-/merge_requests/{number}"
        path = f"{self._root}/merge_requests/{number}"
        return self._comments(path, url, f"read the comments of merge request {number}")

    def checks(self, commit: str, pull_request: int | None = None) -> list[Check]:
        return gitlab_checks.checks(self._api, commit, pull_request)

    def log_end(self, check: Check, limit: int) -> str:
        return gitlab_checks.log_end(self._api, check, limit)

    def put_review(
        self,
        pull_request: PullRequest,
        key: str,
        body: str,
        inline: list[InlineComment],
        *,
        withdraw: bool = True,
    ) -> str:
        return gitlab_review.put_review(
            self._api, self.login(), pull_request, key, body, inline, withdraw
        )

    def _details(self) -> records.Project:
        return self._api.get(self._root, records.Project, f"read {self.project.path}")

    def _comments(self, path: str, url: str, what: str) -> list[Comment]:
        threads = self._api.get_all(f"{path}/discussions", list[records.Discussion], what)
        notes = {note.id: (note, thread) for thread in threads for note in thread.notes}
        comments: list[Comment] = []
        for note, thread in sorted(notes.values(), key=lambda both: _order(both[0])):
            verdict = _VERDICTS.get(note.body) if note.system else None
            if note.system and not verdict:
                continue
            position = thread.notes[0].position
            comment = Comment(
                id=f"note:{note.id}",
                author=_name(note.author),
                body="" if verdict else note.body,
                created=note.created_at,
                url=f"{url}#note_{note.id}",
                kind="inline" if position else "conversation",
                is_bot=self._is_bot(note.author),
                is_hidden=bool(note.internal or note.confidential),
                is_resolved=bool(note.resolved),
                thread=thread.id if position else None,
                file=position.new_path if position else None,
                line=position.new_line if position else None,
            )
            if verdict and comments and _is_summary(comments[-1], comment):
                comment = comments.pop()
            if verdict:
                comment = replace(comment, kind="review", review_state=verdict)
            comments.append(comment)
        return comments

    def _is_bot(self, user: records.User | None) -> bool:
        if user is None or not _name(user):
            return False
        if user.id not in self._bots:
            what = f"read the account {user.username}"
            try:
                self._bots[user.id] = bool(
                    self._api.get(f"users/{user.id}", records.User, what).bot
                )
            except NotOnForge:  # deleted or banned since
                self._bots[user.id] = False
        return self._bots[user.id]


def _order(note: records.Note) -> tuple[datetime, int]:
    return datetime.fromisoformat(note.created_at), note.id


def _is_summary(comment: Comment, verdict: Comment) -> bool:
    """Submitting a review leaves its summary as an ordinary note, and the verdict right after."""
    gap = datetime.fromisoformat(verdict.created) - datetime.fromisoformat(comment.created)
    is_own = (comment.kind, comment.author) == ("conversation", verdict.author)
    return is_own and gap <= _REVIEW_GAP


def _name(user: records.User | None) -> str:
    return user.username if user and user.username != _GHOST else ""


def _pull_request(one: records.MergeRequest) -> PullRequest:
    # `has_conflicts` is also false while GitLab has not looked, and true for an empty change.
    conflicts: bool | None = None
    if one.detailed_merge_status == "conflict":
        conflicts = True
    elif one.merge_status in ("can_be_merged", "cannot_be_merged"):
        conflicts = bool(one.has_conflicts) and one.detailed_merge_status != "commits_status"
    # A fast-forward makes no merge commit.
    landed = one.merge_commit_sha or one.squash_commit_sha or one.sha
    return PullRequest(
        number=one.iid,
        url=one.web_url,
        title=_DRAFT.sub("", one.title),
        body=one.description or "",
        author=_name(one.author),
        state=_STATES.get(one.state, "open"),  # `locked` is a merge under way
        is_draft=bool(one.draft),
        base=one.target_branch,
        base_commit=one.diff_refs.start_sha if one.diff_refs else None,
        branch=one.source_branch,
        head=one.sha or "",
        head_ref=f"refs/merge-requests/{one.iid}/head",
        is_from_fork=one.source_project_id != one.target_project_id,
        has_conflicts=conflicts,
        merge_commit=landed if one.state == "merged" else None,
    )
