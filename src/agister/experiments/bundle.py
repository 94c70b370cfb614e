"""The folder of one experiment, which holds all that `verify` and `compare` need.

```
plan.json                  the plan that was prepared last
plans/<digest>.json        every plan
blobs/<digest>             frozen bytes
attempts/<slot>-<number>/  receipt.json, and the files that it lists
issued/<digest>            for each receipt, the name of its attempt's folder
cleared/<digest>           a mark for each sound grader, and as .json what it said of the base
```
"""

from pathlib import Path

import msgspec

from agister.common.files import digest, file_digest, hex_of, write_atomically
from agister.experiments.model import ExperimentPlan, Files, Receipt, Slot, digest_of
from agister.experiments.reading import (
    DamagedBundle,
    decode_tree,
    read_file,
    read_plan,
    read_receipt,
)

RECEIPT = "receipt.json"


class Bundle:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def blob(self, blob_digest: str) -> Path:
        return self.folder / "blobs" / hex_of(blob_digest)

    def add_blob(self, data: bytes) -> str:
        path = self.blob(blob_digest := digest(data))
        if not (path.is_file() and file_digest(path) == blob_digest):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, data)
        return blob_digest

    def read_blob(self, blob_digest: str) -> bytes:
        """Return frozen bytes. Raises DamagedBundle unless they are those that were frozen."""
        data = read_file(path := self.blob(blob_digest))
        if digest(data) != blob_digest:
            raise DamagedBundle(path, "does not match its digest")
        return data

    def add_tree(self, files: Files) -> str:
        return self.add_blob(msgspec.json.encode(files, order="sorted"))

    def tree(self, tree_digest: str) -> Files:
        return decode_tree(self.blob(tree_digest), self.read_blob(tree_digest))

    def settings_copy(self, settings: Files) -> Path:
        """Return where a variant's frozen settings are laid out as files, for its runs to read."""
        return self.folder.absolute() / "settings" / hex_of(digest_of(settings))[:16]

    def has_plan(self) -> bool:
        return (self.folder / "plan.json").exists()

    def plan(self, plan_digest: str | None = None) -> ExperimentPlan:
        """Return that plan, or the one that was prepared last."""
        name = f"plans/{hex_of(plan_digest)}.json" if plan_digest else "plan.json"
        return read_plan(self.folder / name)

    def add_plan(self, plan: ExperimentPlan) -> None:
        data = msgspec.json.format(msgspec.json.encode(plan))
        (self.folder / "plans").mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / "plans" / f"{hex_of(plan.digest)}.json", data, sync=True)
        write_atomically(self.folder / "plan.json", data, sync=True)

    def attempt_folder(self, slot: Slot, number: int) -> Path:
        return self.folder / "attempts" / f"{slot.key}-{number}"

    def issued(self, receipt_digest: str) -> Path:
        return self.folder / "issued" / hex_of(receipt_digest)

    def receipts(self, slot: Slot) -> list[Receipt]:
        """Return a slot's finished attempts, oldest first. All but the last are faults."""
        found: list[Receipt] = []
        while (path := self.attempt_folder(slot, len(found) + 1) / RECEIPT).exists():
            found.append(read_receipt(path))
        return found
