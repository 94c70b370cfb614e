"""Plan an install from one commit of a git repository.

Nothing is checked out, so no hook, filter or submodule of that repository can act.
"""

import io
import posixpath
import tempfile
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError, reason
from agister.common.text import listing
from agister.operations.setting_up.git_address import GitAddress
from agister.settings.files import FOLDERS, SINGLES
from agister.settings.install import Installation, InstallFailed, plan_install
from agister.settings.layers import FOLDER
from agister.worktree.commit_files import CommitPath
from agister.worktree.git import GitError, Repository, git, split_paths

_MAX_BYTES = 256 * 1024 * 1024
_LINK, _SUBMODULE, _EXECUTABLE = "120000", "160000", "100755"
_PINNED = "refs/agister/install"
_EVERY_REF = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")


class Source(NamedTuple):
    url: str  # without credentials
    revision: str
    commit: str
    path: str


class _Entry(NamedTuple):
    path: str
    mode: str
    blob: str
    size: int


def plan_from_git(home: Path, address: GitAddress, path: str | None) -> tuple[Installation, Source]:
    """`path` is the folder of the commit to install: by default `.agister/`, or else its root."""
    with tempfile.TemporaryDirectory(prefix="agister-install-") as scratch:
        store, folder = Path(scratch, "git"), Path(scratch, "settings")
        commit = _fetch(store, address)
        root = CommitPath(store, commit)
        inner = posixpath.normpath(path or (FOLDER if (root / FOLDER).is_dir() else "."))
        label = f"{address!r}:{inner}"
        if not (root / inner).is_dir():
            raise AgisterError(f"{address!r} has no folder {inner!r}", "name another with --path")
        entries, others = _list(store, f"{commit}:{'' if inner == '.' else inner}", label)
        if not entries:
            fix = "name the folder that has workflows/ or agents/ with --path"
            raise AgisterError(f"{label} holds no settings", fix)
        _export(store, entries, root / inner, folder, label)
        try:
            installation = plan_install(home, folder)
        except AgisterError as error:
            cause = error.cause.replace(str(folder), label)
            raise AgisterError(cause, *error.fixes) from None
    installation.notes.extend(("skip (not settings)", name) for name in others)
    return installation, Source(address.shown, address.revision, commit, inner)


def _fetch(store: Path, address: GitAddress) -> str:
    """Fetch into a new bare repository, which is never told the URL, and return the commit."""
    git(store.parent, "init", "-q", "--bare", "--template=", store.name)
    settings = ["gc.auto=0", "maintenance.auto=false"]
    if address.has_password:
        settings.append("credential.helper=")  # or git would hand it to a helper to keep

    def fetch(*words: str) -> None:
        options = ("-q", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        env = {"GIT_DIR": str(store), "GIT_TERMINAL_PROMPT": "0"}
        git(Path.cwd(), "fetch", *options, *words, env=env, settings=settings)

    name = _PINNED
    try:
        fetch("--depth=1", "--", address.url, f"{address.revision}:{name}")
    except GitError:  # a short id cannot be asked for, and some servers give only whole branches
        name = address.revision
        try:
            fetch("--", address.url, *_EVERY_REF)
        except GitError as error:
            cause = f"could not fetch {address.shown}: {address.without_secrets(error.stderr)}"
            fix = "check the address, and that git can reach it without asking for a password"
            raise InstallFailed(cause, fix) from None
    if commit := Repository(store, store, store).commit(name):
        return commit
    cause = f"{address.shown} has no commit, tag or branch {address.revision!r}"
    raise AgisterError(cause, "name one that has been pushed")


def _list(store: Path, tree: str, label: str) -> tuple[list[_Entry], list[str]]:
    """List the files that may be settings, and the names of whatever else is at the top."""
    try:
        rows = split_paths(git(store, "ls-tree", "-r", "-z", "-l", tree))
    except GitError:
        raise AgisterError(f"{label} is a symbolic link", "name its target with --path") from None
    entries, others = [], set()
    for row in rows:
        about, _, path = row.partition("\t")
        mode, _, blob, size = about.split()
        top, slash, _ = path.partition("/")
        is_folder = top in FOLDERS.values() and top != FOLDERS["experiment"]  # none is installed
        if not is_folder and (slash or top.rpartition(".")[0] not in SINGLES):
            others.add(top + slash)
        elif mode == _SUBMODULE:
            cause = f"{label}: {path} is a submodule, which is not fetched"
            raise AgisterError(cause, "commit its files there instead")
        elif {"", ".", "..", ".git"} & set(path.split("/")):
            raise AgisterError(f"{label}: {path!r} is not a valid path")
        else:
            entries.append(_Entry(path, mode, blob, int(size)))
    if sum(entry.size for entry in entries) > _MAX_BYTES:
        raise AgisterError(f"{label} is over the limit of 256 MiB", "name another with --path")
    return entries, sorted(others)


def _export(store: Path, entries: list[_Entry], top: CommitPath, folder: Path, label: str) -> None:
    """Write plain files. A skill's link to a file of the commit becomes a copy of that file."""
    links = (entry.path for entry in entries if entry.mode == _LINK)
    if refused := [p for p in links if not (_is_beside_a_skill(p) and (top / p).is_file())]:
        cause = f"{label}: {listing(refused)}: a symbolic link cannot be installed"
        raise AgisterError(cause, "copy the file in")
    names = "".join(f"{entry.blob}\n" for entry in entries).encode()
    blobs = io.BytesIO(git(store, "cat-file", "--batch", stdin=names))
    for entry in entries:
        blobs.readline()  # its name, type and size
        data, runs = blobs.read(entry.size + 1)[:-1], entry.mode == _EXECUTABLE
        if entry.mode == _LINK:
            data, runs = (top / entry.path).read_bytes(), (top / entry.path).is_executable()
        file = folder / entry.path
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        except OSError as error:
            raise InstallFailed(f"{label}: cannot copy {entry.path} ({reason(error)})") from None
        file.chmod(0o755 if runs else 0o644)


def _is_beside_a_skill(path: str) -> bool:
    parts = path.split("/")
    return parts[0] == "skills" and parts[2:] not in ([], ["SKILL.md"])
