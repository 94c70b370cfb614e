"""An experiment that is stopped or killed goes on, and repeats nothing."""

import os
import random
import signal
from collections import Counter

import pytest

from support.box import is_alive, wait_for
from support.experiment_runs import (
    WRITER,
    ask,
    checkouts,
    logged,
    program,
    receipts,
    run,
    scores,
    workflows,
)
from support.experiments import NAME, layer, scripted, task, tiny_repository, write_experiment

pytestmark = pytest.mark.slow

ATTEMPTS = int(os.environ.get("AGISTER_TEST_ATTEMPTS", "8"))
PARALLEL = 4


def waiting(name):
    """A script that waits, the first time, until it is ended."""
    return f'test -e "$NOTES/{name}" || {{ echo $$ > "$NOTES/{name}"; exec sleep 600; }}'


def start(box, *flags):
    return box.start("experiment", "run", NAME, "--json", *flags)


def test_ctrl_c_a_deleted_run_and_a_kill_while_grading_lose_no_spend(box):
    base = tiny_repository(box)
    waits = program(f'echo turn >> "$NOTES/log"; {waiting("agent")}; echo 42 > answer.txt')
    layer(box, {"agents/waits.yaml": waits, "agents/dear.yaml": scripted(cost_usd=2)})
    variants = workflows(box, only=[ask("think", "dear"), ask("fix", "waits", **WRITER)])
    grader = {"command": f"grep -qx 42 answer.txt && {{ {waiting('grader')}; }}"}
    write_experiment(box, [task(base, grader=grader)], variants)

    first = start(box)
    agent = int(box.note("agent"))
    assert "is running already" in run(box, code=3).err
    first.process.send_signal(signal.SIGINT)
    stopped = first.finish(2).json["invocation"]
    assert (stopped["stopped"], stopped["spent"]["known_usd"]) == ("interrupted", 2)
    assert not is_alive(agent)

    assert "has yet to grade it" in box.cli("runs", "prune", "--older-than", "0s", "--yes").out
    box.cli("runs", "delete", "last", "--yes")
    second = start(box)
    left = int(box.note("grader"))
    second.process.kill()
    second.finish()
    box.cli("runs", "delete", "last", "--yes")
    done = run(box)

    (receipt,) = receipts(done)["only"]
    assert (receipt.grade.outcome, receipt.number, len(logged(box))) == ("passed", 1, 2)
    assert (receipt.spent.known_usd, receipt.cost.known_usd) == (4, 2)
    assert (done.json["invocation"]["spent"]["usd"], is_alive(left)) == (0, False)
    assert checkouts(box) == []
    box.cli("experiment", "verify", NAME)


def test_killed_attempts_still_share_and_count_what_they_shared(box):
    base = tiny_repository(box)
    agents = {name: program(waiting(name)) for name in ("one", "two")}
    agents["dear"] = scripted(cost_usd=2, write={"answer.txt": "42\n"})
    layer(box, {f"agents/{name}.yaml": agent for name, agent in agents.items()})
    think, more = ask("think", "dear", **WRITER), [ask("pay", "dear"), ask("over", "idler")]
    variants = workflows(box, a=[think, ask("one", "one")], b=[think, ask("two", "two"), *more])
    write_experiment(box, [task(base)], variants, max_cost_usd=3)

    for name in ("one", "two"):
        runner = start(box)
        box.note(name)
        runner.process.kill()
        runner.finish()
    done = run(box)

    (a,), (b,) = receipts(done).values()
    assert scores(done) == {"a": (1, 1), "b": (1, 1)}
    assert (len(a.runs), a.shared_calls, a.spent.known_usd, a.cost.known_usd) == (2, 0, 2, 2)
    assert (len(b.runs), b.shared_calls, b.spent.known_usd, b.cost.known_usd) == (2, 1, 2, 4)
    assert b.error_class == "budget"


# Each turn and grading logs its task, variant, step, checkout, and the runner that started it.
TURN = """
    echo "$(cat task) $VARIANT $AGISTER_STEP $PWD $RUNNER" >> "$NOTES/log"
    if test "$AGISTER_STEP" = fix; then echo 42 > answer.txt; touch "by-$VARIANT"; fi
"""
GRADER = """
    grep -qx 42 answer.txt &&
    echo "$(cat task) $(ls by-* | cut -c4) grade - $RUNNER" >> "$NOTES/log"
"""
ORDER = ["plan", "fix", "grade"]


def steps_made(lines):
    return Counter(tuple(line.split()[:3]) for line in lines)


def repeats_in(lines):
    """List what was made again, but for the step that an attempt was in when its runner died.

    A dead runner's process can still write a line, so the order is by runner.
    """
    reached, places, repeated = {}, {}, []
    for line in sorted(lines, key=lambda line: int(line.split()[-1])):
        name, variant, step, place, runner = line.split()
        slot, now = (name, variant), (ORDER.index(step), int(runner))
        is_moved = step != "grade" and places.setdefault(slot, place) != place
        if is_moved or now <= reached.get(slot, (-1, 0)):
            repeated.append(line)
        reached[slot] = max(now, reached.get(slot, now))
    return repeated


@pytest.mark.timeout(20 * ATTEMPTS)
def test_attempts_survive_kills_and_none_is_repeated(box):
    tiny_repository(box)
    names = [f"t{number}" for number in range(ATTEMPTS // 2)]
    grader = {"command": GRADER.strip()}
    tasks = [task(box.commit({"task": name}), name, grader=grader) for name in names]
    layer(box, {f"agents/{v}.yaml": program(f"VARIANT={v}{TURN}") for v in "ab"})
    steps = {v: [ask(node, v, **WRITER) for node in ORDER[:2]] for v in "ab"}
    write_experiment(box, tasks, workflows(box, **steps))
    chance, kills, finished = random.Random(21), 0, []

    while len(steps_made(logged(box))) < 3 * ATTEMPTS - 14:
        box.env["RUNNER"] = str(kills)
        goal, runner = len(logged(box)) + chance.randint(1, 14), start(box, "--parallel", PARALLEL)
        wait_for(lambda: len(logged(box)) >= goal or runner.process.poll() is not None, 600)  # noqa: B023
        runner.process.kill()
        runner.finish()
        kills += 1
        finished.append({p: p.read_bytes() for p in box.home.glob("bundles/*/*/*/receipt.json")})
    box.env["RUNNER"] = str(kills)
    done, lines = run(box, "--parallel", PARALLEL), logged(box)

    assert scores(done) == dict.fromkeys("ab", (len(names), len(names)))
    assert repeats_in(lines) == []
    made = steps_made(lines)
    assert len(made) == 3 * ATTEMPTS
    assert made.total() - len(made) <= kills * PARALLEL > 0
    assert all(path.read_bytes() == data for each in finished for path, data in each.items())
    assert checkouts(box) == []
    box.cli("experiment", "verify", NAME)
    print(f"{kills} kills; {made.total() - len(made)} steps were under way, and made again")
