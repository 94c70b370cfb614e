"""Filtered pages of a small store and of a large one."""

import json
from collections.abc import Iterator
from pathlib import Path

from bench import stores
from bench.installing import cached
from bench.lab import Lab, User
from bench.measuring import Program, once
from bench.report import Row, times

_PAGE = 5
_KINDS = (("build", "true", "nightly"), ("lint", "true", "review"), ("build", "false", "review"))
# Each filter, with how many runs its page must hold.
_FILTERS = {
    "by status and tag": (["--status", "failed", "--tag", "review"], _PAGE),
    "by text and metadata": (["--search", "exited", "--metadata", "team=core"], _PAGE),
    "that no run fits, though many fit each part": (["--workflow", "lint", "--tag", "nightly"], 0),
}


def pages(lab: Lab) -> Iterator[Row]:
    users = {f"{count:,} runs": _store(lab, count) for count in lab.sizes.listed_runs}
    for words, (flags, expected) in _FILTERS.items():
        programs = {name: _page(user, flags, expected) for name, user in users.items()}
        used = lab.compare(programs, 11)
        small, large = used.values()
        targets = times("the small store's", (large, small), "at most", 2)
        yield Row(f"`runs list`: a page {words}", used, targets)


def _page(user: User, flags: list[str], expected: int) -> Program:
    def worked(out: str) -> bool:
        _run(user, *_KINDS[0])  # so that each listing has a new run to take in
        return len(json.loads(out)) == expected

    return user.agister("runs", "list", "--json", "--limit", str(_PAGE), *flags, worked=worked)


def _store(lab: Lab, count: int) -> User:
    def build(folder: Path) -> None:
        runs = User(lab, folder).home / "runs"
        runs.mkdir(parents=True)
        for turn, kind in enumerate(_KINDS):
            real, share = _run(lab.user(), *kind), len(range(turn, count, len(_KINDS)))
            stores.fill(runs, real, share, distinct_every=1000, mark=turn)

    # A small store is made anew, or the runs that the measuring adds would make it grow.
    if count <= 1000:
        build((user := lab.user()).folder)
        return user
    return User(lab, cached(lab.cache / f"listed-{count}", "three kinds of run, linked", build))


def _run(user: User, workflow: str, command: str, tag: str) -> Path:
    user.settings({f"workflows/{workflow}.yaml": {"steps": [{"run": command}]}})
    words = ("run", workflow, "--json", "--tag", tag, "--metadata", "team=core")
    done = once(user.agister(*words, worked=bool, code=int(command == "false")))
    return user.home / "runs" / str(json.loads(done.out)["run_id"])
