"""A search of a large knowledge base."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from random import Random
from statistics import median

from bench.installing import cached
from bench.lab import Lab
from bench.measuring import PROGRAMS, Unmeasured, call
from bench.report import Row, Target

_VOCABULARY = 50_000
_PARAGRAPHS = 100  # in a document; each makes one passage
_QUERIES = 200


def search(lab: Lab) -> Iterator[Row]:
    """Words follow Zipf's law in the passages and in the queries, so common words are in both."""
    wanted, user = lab.sizes.passages, lab.user()
    agister = lab.python.with_name("agister")

    def build(root: Path) -> None:
        random = Random(1)
        (root / "docs").mkdir(parents=True)
        for number in range(wanted // _PARAGRAPHS):
            paragraphs = (" ".join(_words(random, 200))[:600] for _ in range(_PARAGRAPHS))
            (root / f"docs/{number}.md").write_text("\n\n".join(paragraphs))
        call(agister, "--home", root, "knowledge", "add", "all", root / "docs", env=user.env)

    home = cached(lab.cache / f"knowledge-{wanted}", Path(__file__).read_text(), build)
    listed = call(agister, "--home", home, "knowledge", "list", "--json", env=user.env)
    if (passages := json.loads(listed)["bases"][0]["passages"]) < wanted:
        raise Unmeasured(f"the base has only {passages} passages")
    random = Random(2)
    queries = [" ".join(_words(random, random.randint(2, 10))) for _ in range(lab.times(_QUERIES))]
    timed = call(lab.python, PROGRAMS / "search_knowledge.py", home, *queries, env=user.env)
    times = sorted(json.loads(timed))
    middle, high = median(times), times[len(times) * 95 // 100]
    program = user.agister(
        *("--home", str(home), "knowledge", "search", "--json", queries[0]),
        worked=lambda out: len(json.loads(out)["passages"]) == 8,
    )
    used = lab.compare({"search": replace(program, cwd=home)}, 7)["search"]
    targets = [Target("median ms", middle, "under", 100), Target("95% ms", high, "under", 100)]
    note = f"the slowest of {len(times)} searches: {times[-1]:.0f} ms"
    title = f"A search of {passages:,} passages"
    yield Row(title, {"the whole command, for the first": used}, targets, note)


_WEIGHTS = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))


def _words(random: Random, count: int) -> list[str]:
    return [
        f"w{rank:x}" for rank in random.choices(range(_VOCABULARY), cum_weights=_WEIGHTS, k=count)
    ]
