"""Read `GIT_URL@REV`. A URL may hold `@` too, and credentials that must never be shown."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from agister.common.errors import AgisterError

_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*://)(?:(?P<user>[^/]*)@)?(?P<host>[^/@]*)(?=/|$)")
_HOST = re.compile(r"(?:\[[^\]]+\]|[^:]*)(?::\d*)?")
_SCP = re.compile(r"(?:[^/:@]+@)?(?:\[[^\]]+\]|[^/:@]+):")  # git@example.com:team/settings
_REVISION = re.compile(r"[^-+\s:^~*?\[\\][^\s:^~*?\[\\]*")  # one name, never a refspec or option
_USAGE = "write GIT_URL@REV, where REV is a commit, a tag or a branch"


class GitAddress(NamedTuple):
    url: str  # for git alone
    revision: str
    shown: str  # the URL without its credentials
    secrets: tuple[str, ...] = ()
    has_password: bool = False

    def __repr__(self) -> str:
        return f"{self.shown}@{self.revision}"

    def without_secrets(self, text: str) -> str:
        """Take the credentials out of git's words, which quote the URL in more than one form."""
        text = re.sub(r"://[^/\s]*@", "://", text.replace(self.url, self.shown))
        for secret in self.secrets:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "[REDACTED]", text)
        return text


def is_address(text: str) -> bool:
    return "@" in text or "://" in text


def parse_address(text: str) -> GitAddress:
    start = _URL.match(text) or _SCP.match(text)
    head, rest = (text[: start.end()], text[start.end() :]) if start else ("", text)
    # A revision may hold `@` as well, as the tag `settings@2.0` does.
    path, mark, revision = rest.partition(".git@") if ".git@" in rest else rest.rpartition("@")
    if not (path and mark and revision):
        raise AgisterError("the address names no revision", _USAGE)
    if not _REVISION.fullmatch(revision):
        raise AgisterError("what follows the last @ is not the name of one revision", _USAGE)
    path += mark.removesuffix("@")
    if start is None or start.re is _SCP:
        if "@" in path and ":" in head and "@" not in head and "/" not in path.partition("@")[0]:
            raise AgisterError("the address has credentials but no scheme", "start it with one")
        return GitAddress(head + path, revision, head + path)
    if not _HOST.fullmatch(start["host"]):
        fix = "percent-encode any / in a password, and write the port as a number"
        raise AgisterError("the address has no valid host", fix)
    user, (public, _, query) = start["user"] or "", path.partition("?")
    head = head.replace(user, user.replace("@", "%40"), 1)  # git would take the rest for the host
    is_login = start["scheme"].endswith("ssh://") and ":" not in user  # such as git@
    shown = (head if is_login else start["scheme"] + start["host"]) + public
    hidden = [query] if is_login else [query, user, user.partition(":")[2] or user]
    secrets = {form for each in hidden if each for form in (each, unquote(each))}
    ordered = tuple(sorted(secrets, key=len, reverse=True))
    return GitAddress(head + path, revision, shown, ordered, ":" in user)
