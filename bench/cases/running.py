"""Runs of no-op command steps."""

import json
from collections.abc import Iterator

from bench import peers
from bench.lab import Lab, completed
from bench.measuring import Program, Unmeasured, once
from bench.report import Row, Target, memory, times


def steps(lab: Lab) -> Iterator[Row]:
    for count in lab.sizes.steps:
        rivals, absent = _peers(lab, count)
        ours, floor = lab.user().no_op_run(count), peers.bare_loop(lab, count)
        used = lab.compare({"Agister": ours, **rivals, "bare loop": floor}, 7)
        # A peer that is absent may be the fastest.
        share = None if absent else used["Agister"].cpu / min(used[name].cpu for name in rivals)
        targets = [
            Target("CPU / the fastest peer's", share, "at most", 0.75),
            memory(used["Agister"], "at most", 50),
        ]
        yield Row(f"A run of {count} step{'s' * (count > 1)}", used, targets, "; ".join(absent))


def _peers(lab: Lab, count: int) -> tuple[dict[str, Program], list[str]]:
    """Those that work here, and why the others do not."""
    if lab.quick:
        return {}, ["--quick runs no peers"]
    working, absent = {}, []
    for name, prepare in peers.PEERS.items():
        try:
            once(program := prepare(lab, count))
            working[name] = program
        except Unmeasured as error:
            absent.append(f"{name} is unmeasured: {error}")
    return working, absent


def long_run(lab: Lab) -> Iterator[Row]:
    short, long = lab.sizes.long_runs
    runs = {f"{count:,} steps": lab.user().no_op_run(count) for count in (long, short)}
    used = lab.compare(runs, 1, warm=False)  # thousands of steps are their own repetitions
    slow, fast = used.values()
    targets = [*times("the short run's", (slow, fast), "at most", 11), memory(slow, "under", 150)]
    yield Row(f"{long:,} steps against {short:,}", used, targets, "one run of each")


def reuse(lab: Lab) -> Iterator[Row]:
    user, count = lab.user(), lab.sizes.steps[-1]
    fresh = user.no_op_run(count)
    earlier = json.loads(once(fresh).out)["run_id"]
    reused = user.run("--reuse", earlier, worked=completed(count, reused=True))
    used = lab.compare({"reused": reused, "run": fresh}, 5)
    yield Row(f"{count} steps, all reused", used, times("the run's", used.values(), "under", 1))
