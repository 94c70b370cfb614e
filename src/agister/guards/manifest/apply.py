"""Write the manifest and the files made from it."""

import os
import stat
from pathlib import Path

from msgspec import structs

from agister.common.errors import AgisterError, path_trouble
from agister.common.files import digest, hex_of, write_atomically
from agister.guards.manifest.guard import Change, ManifestReport, report_on
from agister.guards.manifest.model import FILES
from agister.guards.manifest.outputs import Output, outputs_of
from agister.guards.manifest.sources import Sources
from agister.guards.subject import Subject
from agister.guards.tree import Tree, worktree_files


def apply(subject: Subject, *, force: bool) -> ManifestReport:
    """Write what is missing or stale, and report on the result. `force` replaces edits too."""
    subject = _with_outputs_on_disk(subject)
    _, outputs = outputs_of(subject, Sources(subject.tree))
    try:
        changes = [change for output in outputs if (change := _write(subject, output, force))]
    except OSError as error:
        raise AgisterError(f"the manifest cannot be written: {path_trouble(error)}") from None
    report = report_on(_with_outputs_on_disk(subject))
    return structs.replace(report, changes=changes)


def _with_outputs_on_disk(subject: Subject) -> Subject:
    """The sources may be the staged ones, but what would be overwritten is in the worktree."""
    tree, disk = subject.tree, worktree_files(subject.tree.root)
    paths = tree.files.difference(FILES) | disk.files.intersection(FILES)
    stored = {path: file for path, file in tree.stored.items() if path not in FILES}
    stored |= {path: file for path, file in disk.stored.items() if path in FILES}
    return subject._replace(tree=Tree(tree.root, paths, stored))


def _write(subject: Subject, output: Output, force: bool) -> Change | None:
    name, path, data = output.path, subject.tree.root / output.path, output.wanted.encode()
    if output.state == "left-over":
        path.unlink(missing_ok=True)
        return Change(name, "deleted")
    is_theirs = output.state in ("edited", "foreign")
    if output.state in ("current", "ignored") or (is_theirs and not force):
        return None
    if not os.path.lexists(path):
        write_atomically(path, data, mode=0o666)
        return Change(name, "created")
    # A file that is there though git lists none has another letter case, and is not Agister's.
    if output.state == "missing" or not stat.S_ISREG(mode := path.lstat().st_mode):
        return None
    old = path.read_bytes()
    saved = str(_save(subject.repository.common_dir, name, old)) if is_theirs else None
    is_crlf = b"\r\n" in old
    write_atomically(path, data.replace(b"\n", b"\r\n") if is_crlf else data)
    path.chmod(stat.S_IMODE(mode))
    return Change(name, "replaced" if is_theirs else "updated", saved)


def _save(git_folder: Path, name: str, data: bytes) -> Path:
    copy = git_folder / "agister-replaced" / hex_of(digest(data))[:12] / name
    copy.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(copy, data, sync=True)
    return copy
