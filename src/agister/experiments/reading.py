"""Read a bundle's files, and say clearly which one is damaged or comes from a later release."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from agister.common.errors import AgisterError
from agister.common.text import one_line
from agister.experiments.model import (
    PLAN_SCHEMA,
    RECEIPT_SCHEMA,
    ExperimentPlan,
    Files,
    Receipt,
    digest_of,
)

T = TypeVar("T")

_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")


class DamagedBundle(AgisterError):
    category = "conflict"

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path} {problem}", *self._fixes(path))
        self.path, self.problem = path, problem

    def _fixes(self, path: Path) -> list[str]:
        if path.parent.parent.name == "attempts":
            return ["put it back from a copy", "remove its folder to have that attempt made again"]
        return ["put it back from a copy", "prepare the experiment again"]


class NewerBundle(DamagedBundle):
    def _fixes(self, path: Path) -> list[str]:
        return ["upgrade Agister"]


def read_file(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():  # reading a pipe would never end
            raise DamagedBundle(path, "is not a regular file")
        return path.read_bytes()
    except FileNotFoundError:
        raise DamagedBundle(path, "is missing") from None
    except OSError as error:
        raise DamagedBundle(path, f"cannot be read ({(error.strerror or '').lower()})") from None


def read_plan(path: Path) -> ExperimentPlan:
    """Return a plan that matches its digest. Raises DamagedBundle."""
    stored = _decoded(path, read_file(path), dict[str, Any], "a plan")
    _require_schema(path, sealed := stored.get("sealed"), PLAN_SCHEMA)
    plan = _converted(path, stored, ExperimentPlan, "a plan")
    if digest_of(sealed) != plan.digest:
        raise DamagedBundle(path, "does not match its digest")
    if _has_more(sealed, msgspec.to_builtins(plan.sealed)):  # running it would ignore those
        raise NewerBundle(path, "has fields that this release does not know")
    for task in plan.sealed.tasks:
        _require_safe(path, task.grader.files)
    for variant in plan.sealed.variants:
        _require_safe(path, variant.settings)
    return plan


def read_receipt(path: Path) -> Receipt:
    """Return a receipt as it stands. Raises DamagedBundle if it is none."""
    stored = _decoded(path, read_file(path), dict[str, Any], "a receipt")
    _require_schema(path, stored, RECEIPT_SCHEMA)
    return _converted(path, stored, Receipt, "a receipt")


def matches_own_digest(path: Path) -> bool:
    """Digest a receipt's stored fields, so that those of an earlier or later release count too."""
    stored = _decoded(path, read_file(path), dict[str, Any], "a receipt")
    return digest_of(stored | {"digest": ""}) == stored.get("digest")


def decode_tree(path: Path, data: bytes) -> Files:
    files = _decoded(path, data, Files, "a list of files")
    _require_safe(path, files)
    return files


def is_digest(text: str) -> bool:
    return bool(_DIGEST.fullmatch(text))


def _decoded(path: Path, data: bytes, kind: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (ValueError, RecursionError) as error:
        raise DamagedBundle(path, f"is not {what} ({one_line(str(error))})") from None


def _converted(path: Path, stored: object, kind: type[T], what: str) -> T:
    try:
        return msgspec.convert(stored, kind)
    except ValueError as error:
        raise DamagedBundle(path, f"is not {what} ({one_line(str(error))})") from None


def _require_schema(path: Path, stored: object, known: str) -> None:
    schema = stored.get("schema") if isinstance(stored, dict) else None
    family, _, version = known.rpartition(".v")
    found = re.fullmatch(rf"{re.escape(family)}\.v(\d{{1,6}})", str(schema))
    if found and int(found[1]) > int(version):
        raise NewerBundle(path, f"has the newer format {schema}")
    if schema != known:
        raise DamagedBundle(path, f"does not have the format {known}")


def _has_more(stored: object, known: object) -> bool:
    if isinstance(stored, dict) and isinstance(known, dict):
        return any(key not in known or _has_more(stored[key], known[key]) for key in stored)
    if isinstance(stored, list) and isinstance(known, list):
        return any(map(_has_more, stored, known))
    return False


def _require_safe(path: Path, files: Files) -> None:
    """A bundle may come from someone else, and these names are joined to folders."""
    for name, file in files.items():
        if "\0" in name or {"", ".", ".."} & {*name.split("/")} or not is_digest(file.digest):
            raise DamagedBundle(path, f"lists {one_line(name)!r}, which is no file of a checkout")
