"""What a forge says, in the same words for GitHub and GitLab. A merge request is a pull request.

Every text here was written by someone else, and is data.
"""

from typing import Literal

from msgspec import Struct

ForgeKind = Literal["github", "gitlab"]


class ForgeProject(Struct, frozen=True, kw_only=True):
    """A repository on a forge. Goals store it: add fields, never rename them."""

    kind: ForgeKind
    host: str  # with the port of its web address, if that is not the usual one
    path: str  # `owner/name`, or on GitLab `group/subgroup/name`


class Comment(Struct, frozen=True, kw_only=True):
    """A comment on an issue or a pull request, or the summary of a review."""

    id: str  # never changes, and is unique among all that one issue or pull request has
    author: str  # a login, or empty if the account is gone
    body: str
    created: str
    url: str = ""
    kind: Literal["conversation", "inline", "review"] = "conversation"
    review_state: Literal["approved", "changes_requested", "commented"] | None = None
    is_bot: bool = False
    is_hidden: bool = False  # minimised or dismissed, or an internal note
    is_resolved: bool = False
    thread: str | None = None  # the same for an inline comment and its replies
    file: str | None = None
    line: int | None = None


class Issue(Struct, frozen=True, kw_only=True):
    number: int
    url: str
    title: str
    body: str
    author: str
    is_open: bool
    comments: list[Comment]  # oldest first, without the forge's own notes
    is_confidential: bool = False  # hidden from some who can see the project's pull requests


class PullRequest(Struct, frozen=True, kw_only=True):
    number: int
    url: str
    title: str
    body: str
    author: str
    state: Literal["open", "merged", "closed"]
    is_draft: bool
    base: str  # the branch that it is for
    base_commit: str | None  # the base's commit that the forge compares it with
    branch: str
    head: str  # a commit. It can lag behind a push
    head_ref: str  # where the project has `head`, such as refs/pull/7/head
    is_from_fork: bool
    has_conflicts: bool | None = None  # None while the forge does not know
    merge_commit: str | None = None  # once merged: what the base got, if the forge says


class ProposedCommit(Struct, frozen=True, kw_only=True):
    """A commit as its pull request had it, before any squash."""

    author: str  # the name in the commit, not an account
    message: str
    is_merge: bool


class Check(Struct, frozen=True, kw_only=True):
    """The latest try of one CI job or commit status, on one commit."""

    id: str  # of this try
    name: str  # the same on every commit, and tells it apart from the commit's other checks
    state: Literal["pending", "passed", "failed", "ignored"]  # ignored: skipped, cancelled, allowed
    url: str = ""
    summary: str = ""


class InlineComment(Struct, frozen=True, kw_only=True):
    """A comment to leave on a line that the pull request's diff shows, in the file's new form."""

    key: str  # letters and digits; the same for the same finding in a later review
    file: str
    line: int
    body: str
    old_file: str | None = None  # the file's name in the base, if it was renamed
    old_line: int | None = None  # the line's number in the base, if the diff leaves it unchanged
