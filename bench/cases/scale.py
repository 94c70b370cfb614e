"""Large repositories and large stores."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench import fixtures, stores
from bench.installing import cached
from bench.lab import Lab, User, completed
from bench.measuring import PROGRAMS, Program, Usage, middle, once
from bench.report import Row, times

_TAKES = {
    "unchanged": "nothing changed",
    "changed": "one file changed",
}


def content_id(lab: Lab) -> Iterator[Row]:
    for files in lab.sizes.files:
        used = _takes(lab, files)
        cpu, wall = used["first"].cpu / used["status"].cpu, used["first"].wall / used["status"].wall
        set_up = f"a run's first, with its set-up: {cpu:.2f} of git's CPU, {wall:.2f} of its wall"
        for kind, words in _TAKES.items():
            yield Row(
                f"Content id at {files:,} files: {words}",
                {"Agister": used[kind], "`git status`": used["status"]},
                times("git's", (used[kind], used["status"]), "at most", 2),
                set_up if kind == "unchanged" else "",
            )


def _takes(lab: Lab, files: int) -> dict[str, Usage]:
    rounds = lab.times(7) + 1  # the first is the warm-up
    driver = Program(
        [lab.python, PROGRAMS / "take_content.py", str(rounds), fixtures.source_file(0)],
        lab.repository(files),
        lab.user().env,
        lambda out: all(len(json.loads(out)[kind]) == rounds for kind in _TAKES),
    )
    samples = json.loads(once(driver).out)
    return {kind: middle([Usage(*pair) for pair in pairs[1:]]) for kind, pairs in samples.items()}


def full_store(lab: Lab) -> Iterator[Row]:
    count = lab.sizes.stored_runs

    def build(folder: Path) -> None:
        maker, runs = lab.user(), User(lab, folder).home / "runs"
        real = maker.home / "runs" / json.loads(once(maker.no_op_run(1)).out)["run_id"]
        runs.mkdir(parents=True)
        stores.fill(runs, real, count, distinct_every=1000)

    full = User(lab, cached(lab.cache / f"store-{count}", "one-step runs, linked", build))
    runs = {f"{count:,} runs": _leaving_no_run(full), "empty": _leaving_no_run(lab.user())}
    used = lab.compare(runs, 11)
    targets = times("the empty store's", used.values(), "at most", 1.2)
    yield Row(f"A run of 1 step with {count:,} runs in the store", used, targets)


def _leaving_no_run(user: User) -> Program:
    def worked(record: Any) -> bool:
        shutil.rmtree(user.home / "runs" / record["run_id"])
        return completed(1)(record)

    return user.settings({"workflows/w.yaml": fixtures.no_op_workflow(1)}).run(worked=worked)
