"""The forge of `agister demo pr`: a bare repository, and a file of what people and CI have said."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from agister.common.processes.blocking import run_child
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
from agister.delivery.goals.transitions import now
from agister.worktree.git import git, line

# No name under .invalid resolves, so the scratch repository never leads to a real forge.
PROJECT = ForgeProject(kind="github", host="forge.invalid", path="demo/pages")
URL = f"https://{PROJECT.host}/{PROJECT.path}"
LOGIN, MAINTAINER = "you", "maintainer"
CHECK = ("-m", "doctest", "README.md")
_CHECK_NAME = "doctest"


class _State(Struct):
    """Issues and pull requests share their numbers, as on GitHub."""

    issues: dict[int, Issue] = {}
    pull_requests: dict[int, PullRequest] = {}
    comments: dict[int, list[Comment]] = {}
    checks: dict[str, Check] = {}  # by commit, as are the logs
    logs: dict[str, str] = {}

    def next_number(self) -> int:
        return len(self.issues) + len(self.pull_requests) + 1


class _Folder:
    """The demo's commands run one at a time, so the file needs no lock."""

    def __init__(self, folder: Path) -> None:
        self.repository, self._file = folder / "pages.git", folder / "forge.json"

    def read(self) -> _State:
        return msgspec.json.decode(self._file.read_bytes(), type=_State)

    def write(self, state: _State) -> None:
        self._file.write_bytes(msgspec.json.encode(state))

    @contextmanager
    def change(self) -> Iterator[_State]:
        yield (state := self.read())
        self.write(state)

    def git(self, *arguments: str) -> str:
        return line(git(self.repository, *arguments))

    def tip(self, branch: str) -> str:
        return self.git("rev-parse", "--verify", f"refs/heads/{branch}")


class ScriptedForge:
    """What Agister sees: a `Forge`."""

    project = PROJECT

    def __init__(self, folder: Path) -> None:
        self._folder = _Folder(folder)

    def login(self) -> str:
        return LOGIN

    def default_branch(self) -> str:
        return self._folder.git("symbolic-ref", "--short", "HEAD")

    def can_write(self, login: str) -> bool:
        return login in (LOGIN, MAINTAINER)

    def issue(self, number: int) -> Issue:
        if found := self._folder.read().issues.get(number):
            return found
        raise NotOnForge(f"{URL} has no issue {number}")

    def open_issues(self, label: str) -> list[int]:
        return []  # no issue here has a label

    def attachment(self, url: str, limit: int) -> bytes | None:
        return None  # nothing is uploaded here

    def pull_request(self, number: int) -> PullRequest:
        if (found := self._folder.read().pull_requests.get(number)) is None:
            raise NotOnForge(f"{URL} has no pull request {number}")
        if found.state != "open":
            return found
        return structs.replace(found, head=self._folder.tip(found.branch))

    def pull_requests_from(self, branch: str) -> list[PullRequest]:
        stored = reversed(self._folder.read().pull_requests.values())
        return [self.pull_request(each.number) for each in stored if each.branch == branch]

    def merged_pull_requests(self, limit: int) -> list[PullRequest]:
        stored = reversed(self._folder.read().pull_requests.values())
        return [each for each in stored if each.state == "merged"][:limit]

    def commits(self, number: int) -> list[ProposedCommit]:
        raise NotOnForge(f"{URL} does not list the commits of a pull request")

    def open_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        with self._folder.change() as state:
            number = state.next_number()
            state.pull_requests[number] = PullRequest(
                number=number,
                url=f"{URL}/pull/{number}",
                title=title,
                body=body,
                author=LOGIN,
                state="open",
                is_draft=True,
                base=base,
                base_commit=self._folder.tip(base),
                branch=branch,
                head=self._folder.tip(branch),
                head_ref=f"refs/heads/{branch}",
                is_from_fork=False,
            )
        return state.pull_requests[number]

    def set_body(self, number: int, body: str) -> None:
        with self._folder.change() as state:
            state.pull_requests[number] = structs.replace(self.pull_request(number), body=body)

    def comments(self, number: int) -> list[Comment]:
        return self._folder.read().comments.get(number, [])

    def checks(self, commit: str, pull_request: int | None = None) -> list[Check]:
        pending = Check(id=commit, name=_CHECK_NAME, state="pending")
        return [self._folder.read().checks.get(commit, pending)]

    def log_end(self, check: Check, limit: int) -> str:
        return self._folder.read().logs.get(check.id, "")[-limit:]

    def put_review(
        self,
        pull_request: PullRequest,
        key: str,
        body: str,
        inline: list[InlineComment],
        *,
        withdraw: bool = True,
    ) -> str:
        raise ForgeError("the demo's forge takes no reviews")


class Team:
    """What people and CI do on that forge."""

    def __init__(self, folder: Path) -> None:
        self._folder = _Folder(folder)
        self.repository = self._folder.repository

    def host(self, root: Path) -> None:
        """Make the forge's repository from the one at `root`, whose `origin` it becomes."""
        bare = str(self.repository)
        git(root, "clone", "-q", "--bare", ".", bare)
        git(root, "remote", "add", "origin", URL)
        git(root, "config", f"url.{bare}.insteadOf", URL)
        self._folder.write(_State())

    def open_issue(self, author: str, title: str, body: str) -> Issue:
        with self._folder.change() as state:
            number = state.next_number()
            state.issues[number] = Issue(
                number=number,
                url=f"{URL}/issues/{number}",
                title=title,
                body=body,
                author=author,
                is_open=True,
                comments=[],
            )
        return state.issues[number]

    def comment(self, number: int, author: str, body: str, file: str) -> None:
        with self._folder.change() as state:
            comments = state.comments.setdefault(number, [])
            id = str(len(comments) + 1)
            comments.append(
                Comment(id=id, author=author, body=body, created=now(), kind="inline", file=file)
            )

    def run_check(self, branch: str) -> Check:
        """Run CI on the branch's tip, in a clone of what was pushed."""
        commit = self._folder.tip(branch)
        with tempfile.TemporaryDirectory(dir=self.repository.parent) as clone:
            self._folder.git("clone", "-q", "--branch", branch, ".", clone)
            argv = [sys.executable, *CHECK]
            done = run_child(argv, env=os.environ, cwd=Path(clone), timeout=120)
        check = Check(id=commit, name=_CHECK_NAME, state="failed" if done.returncode else "passed")
        with self._folder.change() as state:
            state.checks[commit] = check
            state.logs[commit] = (done.stdout + done.stderr).decode(errors="replace")
        return check

    def squash_merge(self, found: PullRequest) -> None:
        """Merge as a protected branch does: only a head that is up to date and has passed CI."""
        folder, number = self._folder, found.number
        base, check = folder.tip(found.base), folder.read().checks.get(found.head)
        is_up_to_date = folder.git("merge-base", base, found.head) == base
        if not (is_up_to_date and check and check.state == "passed"):
            raise ForgeError(f"{found.url} is behind {found.base}, or its check has not passed")
        who = [f"user.name={MAINTAINER}", f"user.email={MAINTAINER}@{PROJECT.host}"]
        squash = (f"{found.head}^{{tree}}", "-p", base, "-m", f"{found.title} (#{number})")
        commit = line(git(folder.repository, "commit-tree", *squash, settings=who))
        folder.git("update-ref", f"refs/heads/{found.base}", commit, base)
        with folder.change() as state:
            state.pull_requests[number] = structs.replace(
                found, state="merged", is_draft=False, merge_commit=commit
            )
