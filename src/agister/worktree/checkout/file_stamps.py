"""The size and time of a checkout's files, less those that a tool would make again."""

import os
import re
from pathlib import Path

Stamps = dict[str, list[int]]  # by path: the size, and the time of the last change

# Only what these tools write themselves. A CACHEDIR.TAG alone proves nothing about the other files
# in its folder: an agent may put a report in target/, or patch a package in .venv/.
_REGENERABLE = re.compile(
    r"""(?:^|/)(?:
        __pycache__/[^/]+\.pyc
      | \.(?:pytest|mypy|ruff)_cache/(?:CACHEDIR\.TAG|\.gitignore)
      | \.pytest_cache/(?:README\.md|v/cache/(?:nodeids|lastfailed|stepwise))
      | \.mypy_cache/(?:missing_stubs|\d[\d.]*/(?:@plugins_snapshot\.json|cache[\d.]*db[\w-]*))
      | \.mypy_cache/\d[\d.]*/.*\.(?:data|meta\w*)\.(?:json|ff)
      | \.ruff_cache/\d[\d.]*/\d+
      | target/(?:[^/]+/)?CACHEDIR\.TAG
      | target/\.rustc_info\.json
    )\Z""",
    re.VERBOSE,
)
# In these folders of target/debug and its like, cargo puts a hash in the name of what it builds.
_CARGO_FOLDERS = (".fingerprint", "build", "deps", "examples", "incremental")
_CARGO_HASH = re.compile(r"-[0-9a-f]{16}(?:\.|\Z)|-[0-3][0-9a-z]{12}\Z")


def file_stamps(root: Path) -> Stamps:
    """Return the size and time of every file, except those that a tool makes again."""
    stamps, pending, cargo_folders = {}, [""], set[str]()
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(root / prefix) as listed:
                entries = list(listed)
        except (FileNotFoundError, PermissionError):
            continue
        if {".cargo-lock", ".fingerprint"} <= {entry.name for entry in entries}:
            cargo_folders.update([prefix], (f"{prefix}{name}/" for name in _CARGO_FOLDERS))
        if prefix in cargo_folders:
            entries = [entry for entry in entries if not _is_built_by_cargo(Path(entry.path))]
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            name = f"{prefix}{entry.name}/" if is_folder else prefix + entry.name
            if name == ".git" or _REGENERABLE.search(name):
                continue
            if is_folder and os.access(entry.path, os.X_OK):
                pending.append(name)
            elif entry.is_symlink() or entry.is_file():
                status = entry.stat(follow_symlinks=False)
                stamps[name] = [status.st_size, status.st_mtime_ns]
    return stamps


def _is_built_by_cargo(path: Path) -> bool:
    """Judge an entry of one of cargo's folders. A product without a hash has a .d beside it."""
    if _CARGO_HASH.search(path.name):
        return True
    if path.is_dir():
        return False
    is_product = path.suffix in ("", ".d", ".rlib", ".a", ".so", ".dylib")
    return path.name.startswith(".cargo-") or (is_product and path.with_suffix(".d").is_file())
