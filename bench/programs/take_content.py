"""Takes content ids as a run does, in turns with `git status`. Prints CPU and wall seconds."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agister.worktree.content import Content
from agister.worktree.git import find_repository
from agister.worktree.objects import Objects

samples: dict[str, list[tuple[float, float]]] = defaultdict(list)


def cpu() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@contextmanager
def timed(name: str) -> Iterator[None]:
    spent, began = cpu(), time.perf_counter()
    yield
    samples[name].append((cpu() - spent, time.perf_counter() - began))


def git(*arguments: str) -> str:
    # Without the option, status could rewrite the index, which makes a run copy it again.
    return subprocess.check_output(["git", "--no-optional-locks", *arguments], text=True).strip()


def one_round(file: Path, committed: str) -> None:
    repository = find_repository(Path.cwd())
    assert repository
    with timed("status"):
        git("status")
    with timed("first"):
        objects = Objects(repository, Path(tempfile.mkdtemp()))
        content = Content(repository, objects, lambda path: False, writes=True)
        first = content.hold_at_head(content.take(), lambda path: False)
    with timed("unchanged"):
        again = content.take()
    with file.open("a") as source:
        source.write("edited = True\n")
    with timed("changed"):
        edited = content.take()
    assert committed == first == again != edited


@contextmanager
def restored(file: Path) -> Iterator[None]:
    """The repository is cached, and has to stay clean, with no file as new as its index."""
    text, was = file.read_bytes(), file.stat()
    try:
        yield
    finally:
        file.write_bytes(text)
        os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))
        git("update-index", "--refresh")


file = Path(sys.argv[2])
for _ in range(int(sys.argv[1])):
    with restored(file):
        one_round(file, git("rev-parse", "HEAD^{tree}"))
print(json.dumps(samples))
