"""Read a file's exact state, and keep or find the bytes that its blob does not hold."""

import hashlib
import os
import shutil
import stat
import tempfile
from pathlib import Path

from agister.common.errors import Fix
from agister.common.files import MIB, file_digest, hex_of
from agister.worktree.content import Content
from agister.worktree.file_state import CRLF, LINK_MODE, PLAIN, UNKNOWN, FileState
from agister.worktree.git import GitError

SKIP_REUSE = Fix("run without {option}", "reuse")  # which a revert leaves out of its error
SAVED = "bytes"  # a folder of the run's scratch folder, with each file under its digest
_MAX_TEXT = 16 * MIB  # a larger file is copied without a look at its line endings


class SavedBytes:
    def __init__(self, content: Content) -> None:
        self._content = content
        self._root = content.repository.root
        self._folder = content.objects.scratch / SAVED
        self._folder.mkdir(exist_ok=True)
        self._recorded: dict[str, Path] = {}
        self._from_git: dict[tuple[str, str], bool] = {}

    def read_state(self, path: str, blob: str, status: os.stat_result) -> FileState:
        """Return the state of the file at `path`. Its bytes are copied if nothing else has them."""
        file = self._root / path
        if stat.S_ISLNK(status.st_mode):
            return FileState(LINK_MODE, blob) if blob else FileState()
        if not stat.S_ISREG(status.st_mode):
            return FileState(0, blob)
        if blob and (form := _form_of_blob(file, status.st_size, blob)) is not None:
            return FileState(status.st_mode, blob, form)
        digest = file_digest(file)
        if not (self._folder / hex_of(digest)).exists() and not self.lfs_object(digest):
            digest = self.copy(path, status.st_size)
        return FileState(status.st_mode, blob, digest)

    def copy(self, path: str, size: int) -> str:
        """Copy the first `size` bytes of a file, and return their digest."""
        partial = self._folder / "partial"
        shutil.copyfile(self._root / path, partial)
        os.truncate(partial, size)
        digest = file_digest(partial)
        partial.rename(self._folder / hex_of(digest))
        return digest

    def lfs_object(self, wanted: str) -> Path | None:
        """Find Git LFS's copy of these bytes, in the git directory or a submodule's there.

        A nested repository's copy does not count, since it is deleted with its folder.
        """
        name, own = hex_of(wanted), self._content.repository.common_dir
        stores = (borrowed.repository.common_dir for borrowed in self._content.objects.borrowed)
        place = Path("lfs/objects", name[:2], name[2:4], name)
        files = (store / place for store in stores if store.is_relative_to(own))
        return next(filter(Path.is_file, files), None)

    def add_recorded(self, wanted: str, file: Path) -> None:
        """Note that a file in a run's folder has these bytes."""
        self._recorded[wanted] = file

    def copy_recorded(self, state: FileState) -> None:
        if (file := self._recorded.get(state.form)) and file.is_file():
            shutil.copyfile(file, self._folder / hex_of(state.form))

    def to_keep(self, path: str, state: FileState) -> Path | None:
        """Find the bytes that a run's folder must hold. None if git can make them, as with LFS."""
        return None if self.git_restores(path, state) else self.find(path, state)

    def git_restores(self, path: str, state: FileState) -> bool:
        """Whether the file holds nothing but what git can make from its blob."""
        if state.digest is None:
            return state.form != UNKNOWN
        if not state.blob:
            return False
        if (path, state.form) not in self._from_git:
            source = self.lfs_object(state.form) or self._smudged(path, state)
            self._from_git[path, state.form] = source is not None
        return self._from_git[path, state.form]

    def find(self, path: str, state: FileState) -> Path | None:
        """Find a file with the bytes of a state that has a digest."""
        for file in (self._folder / hex_of(state.form), self._recorded.get(state.form)):
            if file and file.is_file():
                return file
        return self.lfs_object(state.form) or self._smudged(path, state)

    def write(self, path: str, state: FileState, target: Path) -> None:
        """Write the bytes of a state that has a digest to `target`, and check them."""
        source = self.find(path, state)
        if not source or file_digest(shutil.copyfile(source, target)) != state.form:
            raise GitError(f"the saved bytes of {path} are damaged", SKIP_REUSE)

    def read(self, path: str, state: FileState) -> bytes | None:
        if state.digest:
            file = self.find(path, state)
            return file.read_bytes() if file else None
        data = self._content.objects.git("cat-file", "blob", state.blob)
        return data.replace(b"\n", b"\r\n") if state.form == CRLF else data

    def check_out(self, path: str, blob: str, target: Path) -> None:
        """Write `blob` as git would write it at `path`, through its filters."""
        repository, name = self._content.owner_of(path)
        with target.open("wb") as file:
            arguments = ("cat-file", "--filters", f"--path={name}", blob)
            self._content.objects.git(*arguments, root=repository.root, into=file)

    def checkout_alters(self, path: str, blob: str) -> bool:
        with tempfile.NamedTemporaryFile(dir=self._folder) as temporary:
            file = Path(temporary.name)
            self.check_out(path, blob, file)
            return _form_of_blob(file, file.stat().st_size, blob) != PLAIN

    def _smudged(self, path: str, state: FileState) -> Path | None:
        if not state.blob:
            return None
        partial = self._folder / "partial"
        try:
            self.check_out(path, state.blob, partial)
        except GitError:
            return None
        if file_digest(partial) != state.form:
            return None
        return partial.rename(self._folder / hex_of(state.form))


def _form_of_blob(file: Path, size: int, blob: str) -> str | None:
    """Return PLAIN or CRLF, if the file is that form of the blob."""
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    with file.open("rb") as source:
        digest = hashlib.file_digest(source, lambda: hashlib.new(algorithm, b"blob %d\0" % size))
    if digest.hexdigest() == blob:
        return PLAIN
    if size > _MAX_TEXT:
        return None
    data = file.read_bytes()
    text = data.replace(b"\r\n", b"\n")
    is_blob = hashlib.new(algorithm, b"blob %d\0%b" % (len(text), text)).hexdigest() == blob
    return CRLF if is_blob and text.replace(b"\n", b"\r\n") == data else None
