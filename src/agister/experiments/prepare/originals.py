"""Copy files into a bundle, and remember where each came from."""

from collections.abc import Iterable
from pathlib import Path

from agister.common.errors import AgisterError, reason
from agister.common.exact_text import readable
from agister.common.files import file_digest
from agister.common.size_limits import TooLarge, read_limited
from agister.engine.project import Project
from agister.engine.workspace.excluded_files import inner_prefixes
from agister.experiments.bundle import Bundle
from agister.experiments.model import FrozenFile
from agister.settings.layers import FOLDER
from agister.settings.skills.folder import MAX_BYTES


class Originals:
    """What was read for one plan. Its maps are those of the plan's `Origin`."""

    def __init__(self, bundle: Bundle, project: Project) -> None:
        self.bundle = bundle
        self.project = project
        self.digests: dict[str, str] = {}
        self.kinds: dict[str, str] = {}
        self.bases: dict[str, str] = {}
        self.trees: dict[str, str] = {}
        self.private: set[Path] = set()  # the graders' files
        self.hidden = {f"{FOLDER}/"}  # from the worktree's root, each with a slash at its end
        for folder in self.layer_folders():
            self.hide(folder)

    def note(self, path: Path | str, file: FrozenFile) -> FrozenFile:
        self.digests[name := readable(str(path))] = file.digest
        if file.kind != "file":
            self.kinds[name] = file.kind
        return file

    def freeze_bytes(self, path: Path | str, data: bytes, *, runs: bool = False) -> FrozenFile:
        kind = "executable" if runs else "file"
        return self.note(path, FrozenFile(digest=self.bundle.add_blob(data), kind=kind))

    def freeze_derived(self, path: Path, data: bytes) -> FrozenFile:
        """Freeze what was made from a file, and remember the file as it is."""
        self.digests[readable(str(path))] = file_digest(path)
        return FrozenFile(digest=self.bundle.add_blob(data))

    def freeze_file(self, path: Path) -> FrozenFile:
        """Freeze a file's bytes, or those of the file that a link leads to."""
        try:
            data, mode = read_limited(path, MAX_BYTES), path.stat().st_mode
        except TooLarge as error:
            raise AgisterError(f"{path} {error.cause} for a frozen file", error.fix) from None
        except OSError as error:
            raise AgisterError(
                f"{path} cannot be read ({reason(error)})", "make it readable"
            ) from None
        return self.freeze_bytes(path, data, runs=bool(mode & 0o100))

    def layer_folders(self) -> list[Path]:
        """List the user's layers, the home first."""
        return [Path(str(layer.folder)) for layer in self.project.settings.layers[1:]]

    def hide(self, path: Path) -> None:
        """Leave a file or a folder out of every task's files."""
        prefixes = inner_prefixes(path, self.project.root)
        self.hidden.update(each for each in prefixes if not each.startswith(f"{FOLDER}/"))

    def keep_from_attempts(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self.private.add(path.resolve())
            self.hide(path)
