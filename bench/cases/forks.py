"""What forks cost: one against `git worktree add`, and many tries against one."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.fixtures import shell_agent, source_file
from bench.lab import Lab
from bench.measuring import Program, Usage, call, middle, once
from bench.report import Row, Target, times

_TRIES = 8


def forks(lab: Lab) -> Iterator[Row]:
    for lines in lab.sizes.forked_lines:
        yield _one_fork(lab, lab.sizes.files[0], lines)
    yield _tries(lab)


def _one_fork(lab: Lab, files: int, lines: int) -> Row:
    """Compare a run of one writing step in a fork with the same run in place.

    The difference is all that a fork adds: its code's import, its checkout, its first content id
    and its result. A run's fork is removed at its end, so the step fails, which keeps it.
    """
    user, root, last = lab.user(), lab.repository(files, lines), source_file(files - 1)
    step = {"node": "a", "run": f"test -s {last} && exit 7", "access": "read-write"}
    user.settings({"workflows/w.yaml": {"steps": [step]}})

    def run(*arguments: str) -> Program:
        def worked(record: Any) -> bool:
            is_forked = bool(record.get("forks"))
            return "code 7" in record["result"]["error"]["message"] and is_forked == bool(arguments)

        return user.run("--dir", str(root), *arguments, worked=worked, code=1)

    def add_worktree(path: Path) -> Usage:
        argv = ("git", "worktree", "add", "-q", "--detach", str(path))
        return once(Program(argv, root, user.env, lambda _: (path / last).is_file())).usage

    samples: list[tuple[Usage, ...]] = []
    paths = [user.folder / f"worktree-{number}" for number in range(lab.times(7))]
    for path in paths:  # nothing is removed meanwhile, since that slows the making of files
        os.sync()
        in_place, forked = once(run()).usage, once(run("--worktree")).usage
        os.sync()
        added = Usage(forked.cpu - in_place.cpu, forked.wall - in_place.wall)
        samples.append((in_place, forked, added, add_worktree(path)))
    for path in paths:
        call("git", "worktree", "remove", path, cwd=root, env=user.env)
    in_place, forked, added, git = map(middle, zip(*samples, strict=True))
    figures = {"in place": in_place, "in a fork": forked, "added": added, "git": git}
    title = f"A fork of {files:,} files of {lines} lines"
    return Row(title, figures, times("`git worktree add`", (added, git), "at most", 1.2))


def _tries(lab: Lab) -> Row:
    seconds = lab.sizes.try_seconds
    script = f'sleep {seconds} && echo "$AGISTER_FORK" > {shlex.quote(source_file(0))} && echo done'
    step = {"node": "a", "ask": "Work.", "agent": "a", "access": "read-write"}

    def best_of(count: int) -> Program:
        def worked(record: Any) -> bool:
            call("git", "checkout", "-q", "--", ".", cwd=root, env=user.env)
            verdicts = sorted(each["verdict"] for each in record["selections"][0]["tries"])
            return verdicts == [*["passed"] * (count - 1), "won"]

        fix = {"node": "fix", "best_of": {"steps": [step], "count": count}}
        user = lab.user()
        user.settings({"agents/a.yaml": shell_agent(script), "workflows/w.yaml": {"steps": [fix]}})
        root = user.folder / "repository"  # the winner changes it
        call("git", "clone", "-q", lab.repository(), root, env=user.env)
        return user.run("--dir", str(root), worked=worked)

    os.sync()  # or a step's own sync would wait for what the last case wrote
    used = lab.compare({f"{_TRIES} tries": best_of(_TRIES), "1 try": best_of(1)}, 3)
    many, one = used.values()
    target = Target("wall / 1 try", many.wall / one.wall, "at most", 1.3)
    return Row(f"{_TRIES} tries of {seconds:g} s, in 100 files", used, [target])
