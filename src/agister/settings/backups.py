"""Backups of home's settings, under `backups/<stamp>/`.

A backup is complete on disk before the install changes anything, and is marked as pending until
the install has finished. So after a kill, home is either untouched or restorable.
"""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from agister.common.errors import AgisterError
from agister.common.files import write_atomically
from agister.common.home import state_folder
from agister.common.text import listing

_KEPT = 5
_SCHEMA = "agister.backup/v1"
_MANIFEST = "backup.json"
_PENDING = "pending"


class _Manifest(msgspec.Struct, omit_defaults=True):
    schema: str
    created: list[str]
    replaced: list[str]
    executable: dict[str, bool] = {}  # for each replaced file of a skill
    digests: dict[str, str] = {}  # of each created file, to tell a later edit


def stamps(home: Path) -> list[str]:
    """List the backups, oldest first."""
    return sorted(path.parent.name for path in (home / "backups").glob(f"[0-9]*/{_MANIFEST}"))


def cut_off(home: Path) -> list[str]:
    """List the backups of installs that did not finish."""
    return [stamp for stamp in stamps(home) if (home / "backups" / stamp / _PENDING).exists()]


def make(
    home: Path,
    old: Mapping[str, bytes | None],
    executable: dict[str, bool],
    created: Mapping[str, bytes],
) -> str:
    stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z"
    hidden = state_folder(home, "backups") / f".{stamp}"
    replaced = {path: data for path, data in old.items() if data is not None}
    manifest = _Manifest(_SCHEMA, [p for p in old if p not in replaced], [*replaced], executable)
    manifest.digests = {path: _digest(data) for path, data in created.items()}
    for path, data in {**replaced, _PENDING: b"", _MANIFEST: msgspec.json.encode(manifest)}.items():
        (hidden / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(hidden / path, data, sync=True)
    hidden.rename(hidden.with_name(stamp))
    return stamp


def finish(home: Path, finished: Collection[str]) -> None:
    """Mark `finished` as no longer pending, and delete old backups that nothing needs."""
    folder = home / "backups"
    needed = cut_off(home)
    for stamp in finished:
        (folder / stamp / _PENDING).unlink()
    for stamp in set(stamps(home)[:-_KEPT]).difference(needed):
        (folder / stamp).rename(folder / f".{stamp}")  # so a half-deleted one is never listed
    for hidden in folder.glob(".[0-9]*"):
        import shutil  # every command imports this module, and few get here

        shutil.rmtree(hidden, ignore_errors=True)


def executables(home: Path, stamp: str) -> dict[str, bool]:
    """Tell which of its skills' files could be run. `read` has checked the backup."""
    return _manifest(home, stamp).executable


def as_created(home: Path, stamp: str, files: Mapping[str, bytes]) -> set[str]:
    """Tell which of `files` are still as that install created them."""
    digests = _manifest(home, stamp).digests
    return {path for path, data in files.items() if digests.get(path) == _digest(data)}


def _manifest(home: Path, stamp: str) -> _Manifest:
    return msgspec.json.decode((home / "backups" / stamp / _MANIFEST).read_bytes(), type=_Manifest)


def _digest(data: bytes) -> str:
    import hashlib  # every command imports this module, and few get here

    return hashlib.sha256(data).hexdigest()


def read(home: Path, stamp: str) -> dict[str, bytes | None]:
    """Return what each file held before that install, or None if it did not exist."""
    if stamp not in (known := stamps(home)):
        fix = f"the kept ones are {listing(known)}" if known else "none has been made"
        raise AgisterError(f"there is no backup {stamp!r} in {home / 'backups'}", fix)
    folder = home / "backups" / stamp
    try:
        manifest = _manifest(home, stamp)
        if manifest.schema != _SCHEMA:
            raise AgisterError(f"{folder} is {manifest.schema}", "upgrade Agister to restore it")
        paths = [Path(path) for path in (*manifest.created, *manifest.replaced)]
        if any(path.is_absolute() or ".." in path.parts for path in paths):
            raise ValueError("it names a file outside home")
        old = {path: (folder / path).read_bytes() for path in manifest.replaced}
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise AgisterError(f"the backup {folder} is damaged ({error})", "restore another") from None
    return {**dict.fromkeys(manifest.created), **old}
