"""A project on GitHub, through `gh api`."""

import re
from functools import cached_property
from itertools import islice
from urllib.parse import quote, urlencode

from msgspec import Struct
from msgspec.structs import replace

from agister.delivery.forge.github_api import Account, download, get, graphql, pages
from agister.delivery.forge.github_checks import read_checks, read_log_end
from agister.delivery.forge.github_comments import read_comments, read_issue
from agister.delivery.forge.github_reviews import put_review
from agister.delivery.forge.interface import ForgeError, NotOnForge, RateLimited
from agister.delivery.forge.model import (
    Check,
    Comment,
    ForgeProject,
    InlineComment,
    Issue,
    ProposedCommit,
    PullRequest,
)
from agister.delivery.forge.program import decoded, request

VIEWER = "query Viewer { viewer { login } }"  # REST's /user refuses the token of an app or a job


class _Viewer(Struct):
    viewer: Account


class _Rights(Struct, frozen=True):
    push: bool = False


class _Repository(Struct):
    full_name: str
    default_branch: str
    permissions: _Rights = _Rights()


class _Permission(Struct):
    permission: str  # a maintainer's is "write", and a triager's is "read"


class _ListedIssue(Struct):
    number: int
    pull_request: dict[str, object] | None = None


class _Identified(Struct):
    id: int


class _Side(Struct):
    ref: str
    sha: str
    repo: _Identified | None  # none once a fork is deleted


class _Pull(Struct):
    number: int
    html_url: str
    title: str
    body: str | None
    user: Account | None
    state: str
    merged_at: str | None
    base: _Side
    head: _Side
    draft: bool = False
    mergeable: bool | None = None
    merge_commit_sha: str | None = None  # before the merge, this is only a trial's


class _Signature(Struct):
    name: str = ""


class _CommitText(Struct):
    author: _Signature | None
    message: str


class _Commit(Struct):
    commit: _CommitText
    parents: list[object]


class GitHub:
    def __init__(self, project: ForgeProject) -> None:
        self.project = project
        self._path = f"repos/{project.path}"

    @cached_property
    def _repository(self) -> _Repository:
        return get(self.project, self._path, _Repository, f"read {self.project.path}")

    @cached_property
    def _current(self) -> ForgeProject:
        """The project by its present name. After a move, only reading is redirected."""
        return replace(self.project, path=self._repository.full_name)

    @cached_property
    def _login(self) -> str:
        return graphql(self.project, VIEWER, {}, _Viewer, "ask who is logged in").viewer.login

    def login(self) -> str:
        return self._login

    def default_branch(self) -> str:
        return self._repository.default_branch

    def can_write(self, login: str) -> bool:
        if not login:
            return False
        path = f"{self._path}/collaborators/{quote(login, safe='')}/permission"
        try:
            found = get(self.project, path, _Permission, f"ask what {login} may do")
        except NotOnForge:
            return False
        except ForgeError as error:
            is_refused = error.http_status == 403 and not isinstance(error, RateLimited)
            if not is_refused or self._repository.permissions.push:
                raise
            # GitHub tells only those who may push. Others know no more than who owns the project.
            return login.lower() == self._current.path.partition("/")[0].lower()
        return found.permission in ("admin", "write")

    def issue(self, number: int) -> Issue:
        return read_issue(self.project, number)

    def open_issues(self, label: str) -> list[int]:
        if "," in label:
            cause = f"GitHub reads the label {label!r} as several, since it has a comma"
            raise ForgeError(cause, "name one label without a comma", category="invalid")
        query = urlencode({"state": "open", "labels": label, "sort": "created", "direction": "asc"})
        what = f"list the issues of {self.project.path}"
        listed = pages(self.project, f"{self._path}/issues?{query}", list[_ListedIssue], what)
        numbers = (each.number for page in listed for each in page if each.pull_request is None)
        return list(dict.fromkeys(numbers))

    def attachment(self, url: str, limit: int) -> bytes | None:
        folder = rf"user-attachments/assets|{re.escape(self.project.path)}/assets/\d+"
        pattern = rf"https://{re.escape(self.project.host)}/(?:{folder})/[\w-]+"
        if not re.fullmatch(pattern, url, re.ASCII | re.IGNORECASE):
            return None
        return download(self.project, url, f"fetch {url}", limit)

    def pull_request(self, number: int) -> PullRequest:
        what = f"read pull request {number} of {self.project.path}"
        return _pull_request(get(self.project, f"{self._path}/pulls/{number}", _Pull, what))

    def pull_requests_from(self, branch: str) -> list[PullRequest]:
        owner = self._current.path.partition("/")[0]
        query = urlencode({"state": "all", "head": f"{owner}:{branch}"})
        what = f"list the pull requests from {branch}"
        listed = pages(self.project, f"{self._path}/pulls?{query}", list[_Pull], what)
        found = {pull.number: _pull_request(pull) for page in listed for pull in page}
        newest_first = (found[number] for number in sorted(found, reverse=True))
        return [each for each in newest_first if each.branch == branch and not each.is_from_fork]

    def merged_pull_requests(self, limit: int) -> list[PullRequest]:
        path = f"{self._path}/pulls?state=closed&sort=updated&direction=desc"
        listed = pages(self.project, path, list[_Pull], "list the merged pull requests")
        merged = islice((pull for page in listed for pull in page if pull.merged_at), limit)
        return list({pull.number: _pull_request(pull) for pull in merged}.values())

    def commits(self, number: int) -> list[ProposedCommit]:
        path, what = (
            f"{self._path}/pulls/{number}/commits",
            f"list the commits of pull request {number}",
        )
        return [
            ProposedCommit(
                author=each.commit.author.name if each.commit.author else "",
                message=each.commit.message,
                is_merge=len(each.parents) > 1,
            )
            for page in pages(self.project, path, list[_Commit], what)
            for each in page
        ]

    def open_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"head": branch, "base": base, "title": title, "body": body, "draft": True}
        what = f"open a pull request from {branch}"
        reply = request(
            self.project, "POST", f"repos/{self._current.path}/pulls", fields, what=what
        )
        return _pull_request(decoded(reply, _Pull, what))

    def set_body(self, number: int, body: str) -> None:
        path, what = f"repos/{self._current.path}/pulls/{number}", f"update pull request {number}"
        decoded(request(self.project, "PATCH", path, {"body": body}, what=what), _Pull, what)

    def comments(self, number: int) -> list[Comment]:
        return read_comments(self.project, number)

    def checks(self, commit: str, pull_request: int | None = None) -> list[Check]:
        """GitHub files a pull request's checks under its head, so the number adds nothing."""
        return read_checks(self.project, commit)

    def log_end(self, check: Check, limit: int) -> str:
        return read_log_end(self.project, check, limit)

    def put_review(
        self,
        pull_request: PullRequest,
        key: str,
        body: str,
        inline: list[InlineComment],
        *,
        withdraw: bool = True,
    ) -> str:
        return put_review(self._current, self.login(), pull_request, key, body, inline, withdraw)


def _pull_request(pull: _Pull) -> PullRequest:
    is_merged = pull.merged_at is not None
    return PullRequest(
        number=pull.number,
        url=pull.html_url,
        title=pull.title,
        body=pull.body or "",
        author=pull.user.login if pull.user else "",
        state="merged" if is_merged else "open" if pull.state == "open" else "closed",
        is_draft=pull.draft,
        base=pull.base.ref,
        base_commit=pull.base.sha,
        branch=pull.head.ref,
        head=pull.head.sha,
        head_ref=f"refs/pull/{pull.number}/head",
        is_from_fork=pull.head.repo != pull.base.repo,
        has_conflicts=None if pull.mergeable is None else not pull.mergeable,
        merge_commit=pull.merge_commit_sha if is_merged else None,
    )
