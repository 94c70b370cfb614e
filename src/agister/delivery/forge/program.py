"""Send one request through `gh api` or `glab api`, which add the login."""

import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

import msgspec

from agister.common.errors import reason
from agister.common.processes.blocking import Finished, Stopped, run_child, stopping_when
from agister.delivery.forge.address import HOST_VARIABLES, chosen_host
from agister.delivery.forge.failures import PROGRAMS, log_in, no_answer, refusal
from agister.delivery.forge.interface import ForgeError, ForgeUnavailable, TooLarge
from agister.delivery.forge.model import ForgeProject
from agister.worktree.git import REDIRECTS

TIMEOUT = 120.0  # seconds for one request
REPLY_LIMIT = 64 * 1024 * 1024  # bytes
_HEAD_LIMIT = 64 * 1024
# glab can print a warning first, such as for a deprecated variable.
_HEAD = re.compile(rb"(?m)^HTTP/[\d.]+ (\d{3})[^\n]*\n((?:[^\r\n]+\r?\n)*)\r?\n")
_QUIET = {
    "github": {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_PAGER": "cat"},
    "gitlab": {"GLAB_NO_PROMPT": "1", "GLAB_CHECK_UPDATE": "false"},
}
# The programs use these for whichever host they are asked to reach.
_FOR_ANY_HOST = {
    "github": ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    "gitlab": (
        *("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GLAB_TOKEN", "OAUTH_TOKEN"),
        *("GITLAB_API_HOST", "GITLAB_SUBFOLDER"),
    ),
}
# These would colour the reply, print the request, or choose another repository.
_DROPPED = {
    *("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG", "GLAB_DEBUG", "GLAB_DEBUG_HTTP"),
    *("GH_REPO", "GITLAB_REPO", *REDIRECTS),
}

T = TypeVar("T")


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]  # by their names in lower case
    body: bytes


def request(
    project: ForgeProject,
    method: str,
    path: str,
    body: object = None,
    *,
    what: str,
    options: tuple[str, ...] = (),
    limit: int = REPLY_LIMIT,
    tail: int | None = None,
) -> Reply:
    """Send a request, with `body` as JSON. Raises a ForgeError unless the status is 2xx.

    `what` is for messages, such as "read issue 7". `options` go to the program. A reply of more
    than `limit` bytes raises TooLarge. With `tail`, only that many of its last bytes are kept.
    """
    argv = [PROGRAMS[project.kind], "api", "--include", "--method", method, *options]
    if body is not None:
        argv += ["--header", "Content-Type: application/json", "--input", "-"]
    stdin = b"" if body is None else msgspec.json.encode(body)
    too_large = TooLarge(f"could not {what}: the reply has more than {limit:,} bytes")
    with tempfile.TemporaryFile() as output:
        done = _run(project, [*argv, path], stdin, output, what, limit + _HEAD_LIMIT)
        if done is None:
            raise too_large
        size = output.seek(0, os.SEEK_END)
        output.seek(0)
        head = _HEAD.search(output.read(_HEAD_LIMIT))
        if head is None:
            raise no_answer(project, what, done)
        status, headers = int(head[1]), _headers(head[2])
        is_success = 200 <= status < 300
        if is_success and size - head.end() > limit:
            raise too_large
        output.seek(max(head.end(), size - tail) if tail is not None and is_success else head.end())
        reply = Reply(status, headers, output.read())
    if not is_success:
        raise refusal(project, what, *reply)
    # It broke off, unless it holds GraphQL's errors, which the caller reads.
    if done.returncode and not (path == "graphql" and b'"errors"' in reply.body):
        raise no_answer(project, what, done)
    return reply


def decoded(reply: Reply, form: type[T], what: str) -> T:
    """Read a reply's JSON. An empty or misshapen one is no answer, never an empty list."""
    try:
        return msgspec.json.decode(reply.body, type=form)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        trouble = f"could not be read ({error})" if reply.body.strip() else "was empty"
        cause = f"could not {what}: the reply {trouble}"
        raise ForgeUnavailable(cause, "try again later") from None


def has_option(project: ForgeProject, option: str, what: str) -> bool:
    """Whether the installed program's `api` command has that option."""
    with tempfile.TemporaryFile() as output:
        _run(project, [PROGRAMS[project.kind], "api", "--help"], b"", output, what, REPLY_LIMIT)
        output.seek(0)
        return option.encode() in output.read()


def _run(
    project: ForgeProject, argv: list[str], stdin: bytes, output: IO[bytes], what: str, limit: int
) -> Finished | None:
    """Run the program. Returns None if it was ended for writing more than `limit` bytes."""

    def is_past_limit() -> bool:
        return os.fstat(output.fileno()).st_size > limit

    try:
        with stopping_when(is_past_limit):
            # Outside any repository, whose remotes and settings could choose another host.
            return run_child(
                argv, env=_env(project), cwd=Path("/"), stdin=stdin, into=output, timeout=TIMEOUT
            )
    except Stopped as error:
        if is_past_limit():
            return None
        if error.kind != "timeout":
            raise
        raise ForgeUnavailable(f"could not {what}: {error.cause}", "try again later") from None
    except OSError as error:
        fix = f"install it, and {log_in(project)}"
        is_missing = isinstance(error, FileNotFoundError)
        trouble = "is not on PATH" if is_missing else f"did not start ({reason(error)})"
        raise ForgeError(f"could not {what}: `{argv[0]}` {trouble}", fix) from None


def _env(project: ForgeProject) -> Mapping[str, str]:
    dropped = set(_DROPPED)
    users_host = chosen_host(project.kind).partition(":")[0]
    if users_host not in ("", "github.com", project.host.partition(":")[0]):
        dropped.update(_FOR_ANY_HOST[project.kind])  # they were meant for that other host
    kept = {name: value for name, value in os.environ.items() if name not in dropped}
    host = {HOST_VARIABLES[project.kind]: project.host}  # --hostname takes no port
    return {**kept, **_QUIET[project.kind], "NO_COLOR": "1", **host}


def _headers(head: bytes) -> dict[str, str]:
    pairs = (line.decode("latin-1").partition(":") for line in head.splitlines())
    return {name.lower(): value.strip() for name, _, value in pairs}
