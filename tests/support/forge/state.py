"""What a project on a forge holds, and what people do there, in the same words for every forge."""

import copy
import re
import threading
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import wraps
from itertools import count

from support.forge.repository import Repository

ME = "me"  # the account that gh and glab are logged in to
CHECK_STATES = ("pending", "passed", "failed", "skipped", "cancelled", "timed_out", "allowed")


@dataclass
class User:
    id: int
    login: str
    access: str | None  # admin, maintain, write, triage, read, or None for a stranger
    is_bot: bool = False

    @property
    def can_write(self):
        return self.access in ("admin", "maintain", "write")


@dataclass(kw_only=True, eq=False)
class Comment:
    id: int
    author: str | None  # None once the account is gone
    body: str
    created: str
    edited: str | None = None
    kind: str = "conversation"  # or inline, or review (the summary of one)
    state: str | None = None  # of a review: approved, changes_requested, commented or pending
    hidden: bool = False  # minimised or dismissed; on GitLab an internal note
    resolved: bool = False  # of a thread, on its first comment
    thread: "Comment | None" = field(default=None, repr=False)  # the first comment, on a reply
    review: "Comment | None" = field(default=None, repr=False)
    file: str | None = None
    line: int | None = None
    commit: str | None = None
    extra: dict = field(default_factory=dict)  # what only one face knows


@dataclass(kw_only=True, eq=False)
class Issue:
    id: int
    number: int
    url: str
    title: str
    body: str | None
    author: str | None
    created: str
    labels: list[str] = field(default_factory=list)
    state: str = "open"  # or closed; a pull request can also be merged
    comments: list[Comment] = field(default_factory=list)
    confidential: bool = False  # only on GitLab


@dataclass(kw_only=True, eq=False)
class Pull(Issue):
    base: str
    branch: str
    head: str = ""
    base_commit: str = ""
    head_ref: str
    fork: str | None = None  # the account whose fork has the branch
    draft: bool = False
    merge_commit: str | None = None
    merge_method: str | None = None
    lagging: bool = False  # while set, `head` does not follow the branch


@dataclass(kw_only=True, eq=False)
class Check:
    id: int
    commit: str
    name: str
    state: str  # one of CHECK_STATES; `allowed` failed, and may
    created: str
    kind: str = "job"  # of the forge's own CI; or `app`, another CI's check; or a commit `status`
    log: str | bytes | None = None
    summary: str = ""
    workflow: str = "ci"
    event: str = "pull_request"  # that started the workflow
    extra: dict = field(default_factory=dict)

    @property
    def suite(self):
        return self.commit, self.kind, self.workflow, self.event


def locked(method):
    @wraps(method)
    def call(self, *args, **options):
        with self.lock:
            return method(self, *args, **options)

    return call


class Project:
    """Every record is plain data that a test may also change directly."""

    def __init__(self, folder, face, host, path, default_branch):
        self.face, self.host, self.path, self.default_branch = face, host, path, default_branch
        self.url = f"https://{host}/{path}"
        self.repository = Repository(folder, default_branch)
        self.lock = threading.RLock()
        self.users, self.issues, self.pulls, self.attachments, self.checks = {}, {}, {}, {}, []
        self.ci = None  # called with each new tip of a branch: ci(branch, commit)
        self._tips = {}
        self._numbers, self._seconds = count(1), count()
        self._ids = count(5_000_000_001)  # past 32 bits, like real ones
        for login, access in {ME: "write", "maintainer": "admin", "reader": "read"}.items():
            self.user(login, access)
        self.user("stranger", None)

    def next_id(self):
        return next(self._ids)

    def now(self):
        """Return a time that is a second later at each call."""
        time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._seconds))
        return time.strftime("%Y-%m-%dT%H:%M:%SZ")

    @locked
    def save_records(self):
        """Return a function that puts back the issues, pull requests and checks, but not git."""
        saved = copy.deepcopy((self.issues, self.pulls, self.checks, self._tips))

        def restore():
            self.issues, self.pulls, self.checks, self._tips = copy.deepcopy(saved)
            self._numbers = count(len(self.issues) + len(self.pulls) + 1)

        return restore

    @locked
    def user(self, login, access=None, *, is_bot=False):
        self.users[login] = User(1000 + len(self.users), login, access, is_bot)
        return self.users[login]

    @locked
    def issue(self, title="Fix it", body="It is broken.", *, author="maintainer", **fields):
        issue = Issue(**self._numbered("issue", title, body, author), **fields)
        self.issues[issue.number] = issue
        return issue

    @locked
    def open_pull(self, branch, title="A change", body="", *, author="maintainer", **fields):
        """Open one from a branch that the project has."""
        common = self._numbered("pull", title, body, author)
        head_ref = self.face.head_ref.format(number=common["number"])
        fields = {"base": self.default_branch, "head_ref": head_ref, **fields}
        pull = self.pulls[common["number"]] = Pull(**common, branch=branch, **fields)
        self.refresh()
        return pull

    @locked
    def fork_pull(
        self, files, title="A change", body="", *, author="stranger", branch="patch", **f
    ):
        """Open one from the author's fork, so that only `head_ref` has its commit."""
        pull = self.open_pull(branch, title, body, author=author, fork=author, **f)
        self.push(pull, files, start=f"refs/heads/{pull.base}")
        return pull

    @property
    def pull(self):
        """The one pull request. It fails if there is none, or a second."""
        (only,) = self.pulls.values()
        return only

    @locked
    def comment(self, on, body, *, author="maintainer", reply_to=None, **fields):
        """Comment on an issue or pull request; with `file` and `line`, or `reply_to`, inline."""
        if reply_to:
            first = reply_to.thread or reply_to
            fields = {"thread": first, "file": first.file, "line": first.line, **fields}
        if fields.get("file"):
            fields = {"kind": "inline", "commit": on.head, **fields}
        comment = Comment(id=self.next_id(), author=author, body=body, created=self.now(), **fields)
        on.comments.append(comment)
        return comment

    @locked
    def review(self, pull, body="", state="commented", *, author="maintainer", inline=(), **fields):
        """Submit a review. `inline` lists (file, line, body)."""
        fields = {"kind": "review", "state": state, "commit": pull.head, **fields}
        review = self.comment(pull, body, author=author, **fields)
        for file, line, text in inline:
            self.comment(pull, text, author=author, file=file, line=line, review=review)
        return review

    @locked
    def edit(self, comment, body):
        comment.body, comment.edited = body, self.now()

    def resolve(self, comment):
        (comment.thread or comment).resolved = True

    @locked
    def check(self, on, name="test", state="failed", **fields):
        """Add a try of a check to a commit, a branch's tip or a pull request's head."""
        assert state in CHECK_STATES
        commit = on.head if isinstance(on, Pull) else self.repository.resolve(on)
        assert commit, f"the forge has no {on}"
        known = {"id": self.next_id(), "commit": commit, "created": self.now()}
        self.checks.append(Check(name=name, state=state, **known, **fields))
        return self.checks[-1]

    def latest_checks(self, commit):
        tries = [check for check in self.checks if check.commit == commit]
        return list({(check.suite, check.name): check for check in tries}.values())

    def attach(self, content, name="image.png"):
        """Upload a file, and return the address that the forge would put in the Markdown."""
        key = uuid.uuid4()
        self.attachments[key.hex] = (name, content)
        return self.face.attachment_url(self, key, name)

    def tip(self, branch):
        return self.repository.resolve(f"refs/heads/{branch}")

    def show(self, revision, file):
        return self.repository.git("show", f"{revision}:{file}")

    @locked
    def push(self, to, files, message="A person's change", *, start=None):
        """Commit to a branch or pull request as a person, and return the commit.

        `files` is as for `box.files`, or a function that changes the folder it is given. A new
        branch starts from the default one. With `start`, this is a forced push.
        """
        if isinstance(to, Pull):
            ref = to.head_ref if to.fork else f"refs/heads/{to.branch}"
        else:
            ref = f"refs/heads/{to}"
        start = start or self.repository.resolve(ref) or f"refs/heads/{self.default_branch}"
        commit = self.repository.commit(ref, start, files, message)
        self.refresh()
        return commit

    @locked
    def merge(self, pull, method="squash", *, delete_branch=False):
        """Merge by `merge`, `squash` or `rebase`, and return the base's new tip."""
        self.refresh()
        message = f"{pull.title} (#{pull.number})"
        pull.merge_commit = self.repository.merge(pull.base, pull.head, method, message)
        pull.state, pull.draft, pull.merge_method = "merged", False, method
        if pull.base == self.default_branch:
            closing = r"(?i)\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? +#(\d+)"
            for number in set(map(int, re.findall(closing, pull.body or ""))) & set(self.issues):
                self.close(self.issues[number])
        self.delete_branch(pull.branch) if delete_branch else self.refresh()
        return pull.merge_commit

    def close(self, issue_or_pull):
        issue_or_pull.state = "closed"

    @locked
    def delete_branch(self, branch):
        self.repository.git("update-ref", "-d", f"refs/heads/{branch}")
        self.refresh()

    def protect(self, branch):
        """Reject every push to the branch that comes over the network."""
        self.repository.git("config", "--add", "forge.protected", f"refs/heads/{branch}")

    @locked
    def refresh(self):
        """Do what a forge does after a push: move each open pull request's head, and start CI."""
        tips = self.repository.branches()
        for pull in self.pulls.values():
            if pull.state != "open" or (pull.lagging and pull.head):
                continue
            head = self.repository.resolve(pull.head_ref) if pull.fork else tips.get(pull.branch)
            if head and head != pull.head:
                # A forge looks at the base again only when the head moves.
                pull.head, pull.base_commit = head, tips[pull.base]
                self.repository.git("update-ref", pull.head_ref, head)
            elif not head and not pull.fork and self.face.closes_with_its_branch:
                pull.state = "closed"
        old, self._tips = self._tips, tips
        for branch, commit in tips.items():
            if self.ci and old.get(branch) != commit:
                self.ci(branch, commit)

    def _numbered(self, kind, title, body, author):
        number = next(self._numbers)
        url = self.url + getattr(self.face, f"{kind}_path").format(number=number)
        known = {"id": self.next_id(), "number": number, "url": url, "created": self.now()}
        return {**known, "title": title, "body": body, "author": author}
