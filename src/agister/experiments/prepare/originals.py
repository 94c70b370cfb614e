"""Copy files into a bundle, and remember where each came from."""

import os
from pathlib import Path

from agister.common.errors import AgisterError, reason
from agister.common.exact_text import readable
from agister.common.size_limits import TooLarge, read_limited
from agister.engine.project import Project
from agister.experiments.bundle import Bundle
from agister.experiments.model import FrozenFile
from agister.settings.skills.folder import MAX_BYTES


class Originals:
    """What was read for one plan. Its maps are those of the plan's `Origin`."""

    def __init__(self, bundle: Bundle, project: Project) -> None:
        self.bundle = bundle
        self.project = project
        self.digests: dict[str, str] = {}
        self.bases: dict[str, str] = {}
        self.solutions: dict[str, str] = {}
        self.trees: dict[str, str] = {}
        self.private: set[Path] = set()  # files and folders that no attempt may see

    def note(self, path: Path | str, file: FrozenFile) -> FrozenFile:
        kind = "" if file.kind == "file" else f" {file.kind}"
        self.digests[readable(str(path))] = file.digest + kind
        return file

    def freeze_bytes(self, path: Path | str, data: bytes, *, runs: bool = False) -> FrozenFile:
        kind = "executable" if runs else "file"
        return self.note(path, FrozenFile(digest=self.bundle.add_blob(data), kind=kind))

    def freeze_file(self, path: Path) -> FrozenFile:
        """Freeze a file's bytes, or those of the file that a link leads to."""
        try:
            data, mode = read_limited(path, MAX_BYTES), path.stat().st_mode
        except TooLarge as error:
            raise AgisterError(f"{path} {error.cause} for a frozen file", error.fix) from None
        except OSError as error:
            raise AgisterError(f"{path} cannot be read ({reason(error)})", "make it readable") from None
        return self.freeze_bytes(path, data, runs=bool(mode & 0o100))

    def is_private(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        return not self.private.isdisjoint((path, *path.parents, real, *real.parents))

    def keep_private(self, path: Path) -> None:
        self.private |= {path, Path(os.path.realpath(path))}
