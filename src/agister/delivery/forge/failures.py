"""Turn a failed request into an error that says what to do."""

import os
import re
from datetime import UTC, datetime, timedelta

import msgspec

from agister.common.processes.blocking import Finished
from agister.common.secrets.redactor import Redactor
from agister.common.text import one_line, printable
from agister.delivery.forge.interface import (
    ForgeError,
    ForgeUnavailable,
    NoLogin,
    NotOnForge,
    RateLimited,
)
from agister.delivery.forge.model import ForgeProject

PROGRAMS = {"github": "gh", "gitlab": "glab"}
_GH_NEEDS_LOGIN = 4  # its exit code
# It has no exit code for these: no token, or a browser login that can no longer be renewed.
_GLAB_NEEDS_LOGIN = re.compile(r'ERROR (?:Unauthenticated\.$|.*[Oo]auth2: "invalid_grant")')
_USUAL_WAIT = 60  # seconds, when the forge names no time
_LONGEST_WAIT = 3600  # no limit lasts longer, so more means that a clock is wrong


def no_answer(project: ForgeProject, what: str, done: Finished) -> ForgeError:
    """Return the error for a program that printed no whole reply."""
    if project.kind == "github" and done.returncode == _GH_NEEDS_LOGIN:
        return NoLogin(f"could not {what}: gh has no login for {project.host}", log_in(project))
    said = _shown(done.stderr.decode(errors="replace")) or f"exit code {done.returncode}"
    if project.kind == "gitlab" and _GLAB_NEEDS_LOGIN.search(said):
        cause = f"could not {what}: glab has no valid login for {project.host}"
        return NoLogin(
            cause, log_in(project), "renew or unset the token in your environment, if it has one"
        )
    cause = f"could not {what}: {PROGRAMS[project.kind]} got no answer from {project.host} ({said})"
    return ForgeUnavailable(cause, "check the connection and try again")


def refusal(
    project: ForgeProject, what: str, status: int, headers: dict[str, str], body: bytes
) -> ForgeError:
    """Return the error for a reply whose status is not 2xx."""
    said = _message(body)
    cause = f"could not {what}: {project.host} answered {status}" + (f" ({said})" if said else "")
    is_used_up = headers.get("x-ratelimit-remaining") == "0" or "retry-after" in headers
    error: ForgeError
    # GitHub's secondary limit may show in nothing but its message.
    if status == 429 or (status == 403 and (is_used_up or "rate limit" in said.lower())):
        error = rate_limited(project, what, headers)
    elif status == 401:
        error = NoLogin(
            cause, log_in(project), "renew or unset the token in your environment, if it has one"
        )
    elif status in (404, 410):
        error = not_found(project, cause)
    elif status == 403:
        error = forbidden(project, cause)
    elif status == 408 or status >= 500:
        error = ForgeUnavailable(cause, "try again later")
    else:
        error = ForgeError(cause)
    error.http_status = status
    return error


def not_found(project: ForgeProject, cause: str) -> NotOnForge:
    fix = f"check that it is in {project.path}, and that {_account(project)} may see it"
    return NotOnForge(cause, fix)


def forbidden(project: ForgeProject, cause: str) -> ForgeError:
    return ForgeError(cause, f"check what {_account(project)} may do in {project.path}")


def rate_limited(project: ForgeProject, what: str, headers: dict[str, str]) -> RateLimited:
    now = datetime.now(UTC)
    after = headers.get("retry-after", "")
    reset = headers.get("ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0":  # otherwise its reset is another limit's
        reset = headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        wait = float(after)
    else:
        wait = float(reset) - now.timestamp() if reset.isdecimal() else _USUAL_WAIT
    until = now + timedelta(seconds=min(max(wait, 1), _LONGEST_WAIT))
    cause = f"could not {what}: the rate limit of {project.host} is used up"
    return RateLimited(cause, f"try again after {until.astimezone():%H:%M:%S}", until=until)


def _account(project: ForgeProject) -> str:
    return f"the account in `{PROGRAMS[project.kind]} auth status`"


def log_in(project: ForgeProject) -> str:
    if project.kind == "github" and ":" in project.host:  # gh stores no login for a port
        return f"set GH_ENTERPRISE_TOKEN to a token of {project.host}"
    return f"log in with `{PROGRAMS[project.kind]} auth login --hostname {project.host}`"


def _message(body: bytes) -> str:
    """Return what a JSON error says. Anything else is a proxy's page, and says little."""
    try:
        error = msgspec.json.decode(body, type=dict[str, object])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return ""
    parts = [error.get(name) for name in ("message", "errors", "error", "error_description")]
    return _shown(": ".join(_words(part) for part in parts if part))


def _words(part: object) -> str:
    if isinstance(part, list):
        return ", ".join(map(_words, part))
    if isinstance(part, dict):
        named = " ".join(f"{name} {_words(value)}" for name, value in part.items())
        return str(part.get("message") or named)
    return str(part)


def _shown(text: str) -> str:
    return printable(one_line(Redactor(os.environ).redact_all(text), 400))
