"""What Agister asks of a forge, and how that can fail."""

from datetime import datetime
from typing import Protocol

from agister.common.errors import AgisterError, Fix
from agister.common.vocabulary import ErrorCategory
from agister.delivery.forge.model import (
    Check,
    Comment,
    ForgeProject,
    InlineComment,
    Issue,
    ProposedCommit,
    PullRequest,
)


class ForgeError(AgisterError):
    """The forge refused, or its program is missing. Asking again will not help by itself."""

    category: ErrorCategory = "conflict"
    http_status: int | None = None


class NoLogin(ForgeError):
    """The program has no login for the host, or the forge does not take it."""


class NotOnForge(ForgeError):
    """The thing does not exist, or this login may not see it."""

    category = "not_found"


class TooLarge(ForgeError):
    """The reply, such as an attachment, is past its limit."""


class ForgeUnavailable(ForgeError):
    """No usable answer came. A request to change something may still have been carried out."""


class RateLimited(ForgeUnavailable):
    def __init__(self, cause: str, *fixes: str | Fix, until: datetime) -> None:
        super().__init__(cause, *fixes)
        self.until = until


class Forge(Protocol):
    """One project. A list is whole, from every page, or the call raises. Nothing is tried twice."""

    project: ForgeProject

    def login(self) -> str:
        """Return the name of the account in use."""

    def default_branch(self) -> str: ...

    def can_write(self, login: str) -> bool:
        """Whether that account may push to the project."""

    def issue(self, number: int) -> Issue: ...

    def open_issues(self, label: str) -> list[int]:
        """List the open issues that have the label, oldest first, without pull requests."""

    def attachment(self, url: str, limit: int) -> bytes | None:
        """Fetch a file, or return None if it was not uploaded here. Raises TooLarge."""

    def pull_request(self, number: int) -> PullRequest: ...

    def pull_requests_from(self, branch: str) -> list[PullRequest]:
        """List those of any state from that branch of the project itself, newest first."""

    def merged_pull_requests(self, limit: int) -> list[PullRequest]:
        """List up to `limit` of them, the last updated first."""

    def commits(self, number: int) -> list[ProposedCommit]:
        """List a pull request's commits, oldest first. GitHub gives at most 250."""

    def open_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest: ...

    def set_body(self, number: int, body: str) -> None: ...

    def comments(self, number: int) -> list[Comment]:
        """List a pull request's comments and submitted reviews, oldest first."""

    def checks(self, commit: str, pull_request: int | None = None) -> list[Check]:
        """List a commit's checks, with those that ran for it as that pull request's head."""

    def log_end(self, check: Check, limit: int) -> str:
        """Return up to `limit` characters in which its log ends, or nothing if it has no log."""

    def put_review(
        self,
        pull_request: PullRequest,
        key: str,
        body: str,
        inline: list[InlineComment],
        *,
        withdraw: bool = True,
    ) -> str:
        """Leave a review of the head, or update the one that this login left with the same `key`.

        `withdraw` takes back its earlier comments that `inline` lacks.
        It approves nothing. Returns its address.
        """
