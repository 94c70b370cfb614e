"""The folder of one experiment, which holds all that `verify` and `compare` need.

```
plan.json                  the plan that was prepared last
plans/<digest>.json        every plan
blobs/<digest>             frozen bytes
attempts/<slot>-<number>/  receipt.json, and the files that it lists
```
"""

from pathlib import Path

import msgspec

from agister.common.files import digest, hex_of, write_atomically
from agister.experiments.model import ExperimentPlan, Files, Receipt, Slot

RECEIPT = "receipt.json"


class Bundle:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def blob(self, blob_digest: str) -> Path:
        return self.folder / "blobs" / hex_of(blob_digest)

    def add_blob(self, data: bytes) -> str:
        path = self.blob(blob_digest := digest(data))
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, data)
        return blob_digest

    def add_tree(self, files: Files) -> str:
        return self.add_blob(msgspec.json.encode(files, order="sorted"))

    def tree(self, tree_digest: str) -> Files:
        return msgspec.json.decode(self.blob(tree_digest).read_bytes(), type=Files)

    def has_plan(self) -> bool:
        return (self.folder / "plan.json").exists()

    def plan(self, plan_digest: str | None = None) -> ExperimentPlan:
        """Return that plan, or the one that was prepared last."""
        name = f"plans/{hex_of(plan_digest)}.json" if plan_digest else "plan.json"
        return msgspec.json.decode((self.folder / name).read_bytes(), type=ExperimentPlan)

    def add_plan(self, plan: ExperimentPlan) -> None:
        data = msgspec.json.format(msgspec.json.encode(plan))
        (self.folder / "plans").mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / "plans" / f"{hex_of(plan.digest)}.json", data, sync=True)
        write_atomically(self.folder / "plan.json", data, sync=True)

    def attempt_folder(self, slot: Slot, number: int) -> Path:
        return self.folder / "attempts" / f"{slot.key}-{number}"

    def receipts(self, slot: Slot) -> list[Receipt]:
        """Return a slot's finished attempts, oldest first. All but the last are faults."""
        found: list[Receipt] = []
        while (path := self.attempt_folder(slot, len(found) + 1) / RECEIPT).exists():
            found.append(msgspec.json.decode(path.read_bytes(), type=Receipt))
        return found
