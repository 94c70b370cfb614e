"""Which project on which forge a remote or a web address names. Nothing here uses the network."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from agister.common.errors import AgisterError
from agister.common.processes.blocking import Stopped, run_child
from agister.delivery.forge.model import ForgeKind, ForgeProject
from agister.delivery.git import GitFailed, git
from agister.worktree.git import line

_PUBLIC_HOSTS = {
    "github.com": "github.com",
    "www.github.com": "github.com",
    "ssh.github.com": "github.com",
    "gitlab.com": "gitlab.com",
    "www.gitlab.com": "gitlab.com",
    "altssh.gitlab.com": "gitlab.com",
}
HOST_VARIABLES: dict[ForgeKind, str] = {"github": "GH_HOST", "gitlab": "GITLAB_HOST"}
_SSH_SCHEMES = ("ssh", "git+ssh", "ssh+git")
_HOST = re.compile(r"\w[\w.-]*", re.ASCII)
_NAME = re.compile(r"(?!\.+$|-$)[\w.+-]+", re.ASCII)
_SCP_LIKE = re.compile(r"([^/:]+):(?!:|//)(.*)")
_NUMBER = r"([1-9][0-9]{0,9})(?:/.*|\.diff|\.patch)?"
_ISSUE_PAGES: dict[ForgeKind, str] = {"gitlab": "-/(?:issues|work_items)", "github": "issues"}
_PULL_REQUEST_PAGES: dict[ForgeKind, str] = {"gitlab": "-/merge_requests", "github": "pull"}


class Numbered(NamedTuple):
    """An issue or a pull request."""

    project: ForgeProject
    number: int


class _Place(NamedTuple):
    host: str
    path: str
    is_ssh: bool = False


def project_of_remote(
    directory: Path, remote: str, kind: ForgeKind | None = None
) -> ForgeProject | None:
    """Return the project that `remote` fetches from, or None for a plain remote.

    `kind` is for a host whose name does not say. Raises if there is no such remote.
    """
    places = [place for url in _urls(directory, remote) for place in _places(directory, url)]
    for place in places:
        known = _kind_of(place.host)
        if known and kind and place.host not in _PUBLIC_HOSTS:
            known = kind
        if project := _project(place, known):
            return project
    # A name without a dot is most likely an ssh alias.
    for place in sorted(places, key=lambda place: "." not in place.host):
        if project := _project(place, kind):
            return project
    return None


def issue_at(url: str) -> Numbered | None:
    """Read the web address of an issue. Returns None for any other text."""
    return _numbered(url, _ISSUE_PAGES)


def pull_request_at(url: str) -> Numbered | None:
    """Read the web address of a pull request. Returns None for any other text."""
    return _numbered(url, _PULL_REQUEST_PAGES)


def is_same_project(one: ForgeProject, other: ForgeProject) -> bool:
    return (one.host, one.path.lower()) == (other.host, other.path.lower())


def _numbered(url: str, pages: dict[ForgeKind, str]) -> Numbered | None:
    url = url.strip()
    place = _place(url) if url.lower().startswith(("https://", "http://")) else None
    if place is None:
        return None
    for kind, page in pages.items():
        found = re.fullmatch(rf"(.+?)/{page}/{_NUMBER}", place.path)
        # GitLab still answers at its older addresses, which have the form of GitHub's.
        if found and (
            project := _project(_Place(place.host, found[1]), _kind_of(place.host) or kind)
        ):
            return Numbered(project, int(found[2]))
    return None


def _urls(directory: Path, remote: str) -> list[str]:
    """List the remote's URL after `insteadOf`, then as written: a rewrite may lead to a mirror."""
    try:
        written = git(directory, "config", "--null", "--get-all", f"remote.{remote}.url")
    except GitFailed as error:
        if error.code != 1:
            raise
        fix = "name one that it has as `remote` in goals.yaml"
        raise AgisterError(f"{directory} has no remote named {remote!r}", fix) from None
    rewritten = line(git(directory, "ls-remote", "--get-url", "--", remote))
    return list(dict.fromkeys([rewritten, os.fsdecode(written.partition(b"\0")[0])]))


def _places(directory: Path, url: str) -> Iterator[_Place]:
    place = _place(url)
    if place is None:
        return
    is_alias = place.is_ssh and place.host not in _PUBLIC_HOSTS
    host = _ssh_host_name(directory, place.host) if is_alias else None
    if host and host != place.host:
        yield place._replace(host=host)
    # The usual alias for a second account, in case ssh could not be asked.
    if is_alias and (found := re.fullmatch(r"(github\.com|gitlab\.com)[-_][\w-]+", place.host)):
        yield place._replace(host=found[1])
    yield place


def _place(url: str) -> _Place | None:
    """Split a URL. A user name and a password are dropped, and so is any port but the web's."""
    if found := _SCP_LIKE.fullmatch(url):
        url = f"ssh://{found[1]}/{found[2]}"
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return None
    if parts.scheme not in ("https", "http", "git", *_SSH_SCHEMES) or not _HOST.fullmatch(host):
        return None
    if parts.scheme in ("https", "http") and port not in (None, 80, 443):
        host = f"{host}:{port}"
    return _Place(host, parts.path.strip("/"), parts.scheme in _SSH_SCHEMES)


def _ssh_host_name(directory: Path, alias: str) -> str | None:
    """Ask the ssh that git would run for an alias's real name. With -G it does not connect."""
    configured = line(git(directory, "config", "--default=", "--get", "core.sshCommand"))
    program = shlex.quote(os.environ.get("GIT_SSH") or "ssh")
    command = os.environ.get("GIT_SSH_COMMAND") or configured or program
    argv = ["/bin/sh", "-c", f'{command} "$@"', "ssh", "-G", alias]
    try:
        done = run_child(argv, env=os.environ, name="ssh -G", cwd=directory, timeout=20)
    except Stopped as error:
        if error.kind != "timeout":
            raise
        return None
    found = re.search(rb"^hostname (\w[\w.-]*)$", done.stdout, re.MULTILINE)
    return found[1].decode().lower() if found else None


def _kind_of(host: str) -> ForgeKind | None:
    name = host.partition(":")[0]
    labels = _PUBLIC_HOSTS.get(name, name).split(".")
    for kind in HOST_VARIABLES:
        if labels[0] == kind:
            return kind
    if labels[-2:] == ["ghe", "com"]:
        return "github"
    for kind in HOST_VARIABLES:
        if chosen_host(kind).partition(":")[0] == name:
            return kind
    return None


def chosen_host(kind: ForgeKind) -> str:
    """Return the host that the user's environment names for that forge's program, if any."""
    names = (HOST_VARIABLES[kind], *(("GITLAB_URI", "GL_HOST") if kind == "gitlab" else ()))
    named = next(filter(None, map(os.environ.get, names)), "")
    return named.lower().rpartition("://")[2].partition("/")[0]


def _project(place: _Place, kind: ForgeKind | None) -> ForgeProject | None:
    names = place.path.removesuffix(".git").split("/")
    if kind is None or len(names) < 2 or not all(map(_NAME.fullmatch, names)):
        return None
    if (kind == "github" and len(names) > 2) or (kind == "gitlab" and names[0] == "groups"):
        return None
    host = _PUBLIC_HOSTS.get(place.host, place.host)
    if place.is_ssh and chosen_host(kind).partition(":")[0] == host:
        host = chosen_host(kind)  # only it can tell the web's port
    return ForgeProject(kind=kind, host=host, path="/".join(names))
