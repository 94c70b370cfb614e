"""Stores of many runs, made from one real run."""

import hashlib
import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path


def fill(runs: Path, real: Path, count: int, *, distinct_every: int, mark: int = 0) -> None:
    """Adds runs a minute apart, back from the real one.

    With `distinct_every=1` each is valid under its own id. Otherwise those in between are hard
    links to the last valid one, which is enough for a listing. `mark` keeps apart the ids
    of several fillings.
    """
    started = datetime.strptime(real.name[:16], "%Y%m%dT%H%M%SZ")
    for number in range(count):
        folder = (
            runs / f"{started - timedelta(minutes=number + 1):%Y%m%dT%H%M%SZ}-{mark}{number:05x}"
        )
        if number % distinct_every == 0:
            valid = _copy_as(real, folder)
            paths = sorted(path.relative_to(valid) for path in valid.rglob("*"))
            is_folder = {path: (valid / path).is_dir() for path in paths}
            continue
        folder.mkdir()
        for path in paths:
            if is_folder[path]:
                (folder / path).mkdir()
            else:
                (folder / path).hardlink_to(valid / path)


def _copy_as(real: Path, folder: Path) -> Path:
    """The same run under the folder's id, with its events chained anew."""

    def renamed(name: str) -> str:
        return (real / name).read_text().replace(real.name, folder.name)

    shutil.copytree(real, folder)
    head = None
    with (folder / "events.jsonl").open("w") as events:
        for old in renamed("events.jsonl").splitlines():
            line = json.dumps(json.loads(old) | {"prev": head}, separators=(",", ":"))
            head = hashlib.sha256(line.encode()).hexdigest()
            print(line, file=events)
    record = json.loads(renamed("record.json"))
    record["events"]["head"] = head
    (folder / "record.json").write_text(json.dumps(record))
    return folder
