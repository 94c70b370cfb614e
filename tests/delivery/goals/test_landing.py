"""Several goals for one branch: accepting them together, the turn to land, and who waits."""

import os
import shlex
import signal

import pytest

from support.box import wait_for, write
from support.delivery.goals import shell_goals
from support.delivery.worker import add, kinds, merges, stored

pytestmark = pytest.mark.slow

# Each goal adds its id to one file. A conflict round waits while `$NOTES/hold` exists.
CONFLICTING = """
id=${PWD##*/}
if grep -q '^<<<<<<<' README.md; then
    echo $id >> "$NOTES/resolved"
    while test -e "$NOTES/hold"; do sleep 0.05; done
fi
sed -i '/^[<=>]\\{7\\}/d' README.md
grep -q $id README.md || echo $id >> README.md
"""


def in_review(box, count, implement=CONFLICTING):
    shell_goals(box, implement, bindings={role: {} for role in ("plan", "quality", "governance")})
    goals = [add(box, f"Change number {number}.") for number in range(count)]
    box.cli("goals", "work", "--parallel", count)
    return goals


def resolved(box):
    path = box.notes / "resolved"
    return path.read_text().split() if path.exists() else []


def all_are_merged(box, goals):
    return set(goals) <= set((box.repo / "README.md").read_text().split())


def test_conflicting_goals_pay_one_round_each_across_two_workers(box):
    count = int(os.environ.get("AGISTER_TEST_GOALS", 5))
    goals = in_review(box, count)
    flags = ("--auto-accept", "--parallel", count - 2)
    for worker in [box.start("goals", "work", *flags) for _ in range(2)]:
        worker.finish(0)
    assert (len(resolved(box)), merges(box)) == (count - 1, count)
    assert all_are_merged(box, goals)


def test_the_turn_goes_back_to_the_goal_whose_conflict_round_was_killed(box):
    older, newer, first = in_review(box, 3)
    write(box.notes, {"hold": ""})
    killed = box.start("goals", "accept", first, newer, "--auto-accept")
    wait_for(lambda: resolved(box))
    killed.process.send_signal(signal.SIGKILL)
    killed.process.wait()

    worker = box.start("goals", "work", "--auto-accept", "--parallel", 2)
    wait_for(lambda: len(resolved(box)) == 2)
    waits = f"its turn, as goal {newer} is landing"
    wait_for(lambda: box.cli("goals", "show", older, "--json").json["waits_for"] == waits)
    (box.notes / "hold").unlink()
    worker.finish(0)
    assert [kinds(stored(box, goal)) for goal in (newer, older)] == [["request", "conflict"]] * 2
    assert all_are_merged(box, [older, newer, first])


def test_accepting_several_stops_for_a_second_look_and_its_advice_goes_on(box):
    one, two, three = goals = in_review(box, 3)
    waiting = add(box, "Not yet.")
    refused = box.cli("goals", "accept", one, waiting, code=64)
    assert f"goal {waiting} has the status todo" in refused.err
    assert "one goal" in box.cli("goals", "accept", one, two, "--commit", "a" * 7, code=64).err
    assert merges(box) == 0

    stopped = box.cli("goals", "accept", *goals, "--json", code=1)
    assert [goal["status"] for goal in stopped.json["goals"]] == ["done", "review", "review"]
    assert list(stopped.json["notes"]) == [two, three]
    assert (resolved(box), stored(box, three)["accepting"]) == ([two], False)

    advice = shlex.split(stopped.err.split("`")[-2])
    box.cli(*advice[1:], code=1)
    box.cli("goals", "accept", *goals)
    assert (resolved(box), merges(box), all_are_merged(box, goals)) == ([two, three], 3, True)


def test_a_refusal_among_several_says_what_was_merged(box):
    one, two, three = in_review(box, 3, "echo x > ${PWD##*/}")
    write(box.repo, {two: "mine\n"})
    outcome = box.cli("goals", "accept", one, two, three, "--verify-only", "--json", code=3)
    assert [goal["status"] for goal in outcome.json["goals"]] == ["done", "review", "review"]
    assert (box.repo / two).read_text() == "mine\n"
    assert f"goals accept {two} {three} --verify-only`" in outcome.err


def test_accepting_a_published_goal_names_the_pull_request_that_it_leaves_open(box, forge):
    (goal,) = in_review(box, 1)
    box.cli("goals", "publish", goal)
    accepted = box.cli("goals", "accept", goal)
    assert f"{forge.pull.url} is left open" in accepted.err
    assert (forge.pull.state, merges(box)) == ("open", 1)


def test_cancelling_names_the_goals_that_wait_directly_or_not(box):
    shell_goals(box)
    first, apart = add(box), add(box)
    second = add(box, "Second.", "--after", first)
    third = add(box, "Third.", "--after", second, "--after", apart)
    cancelled = box.cli("goals", "cancel", first, "--json")
    assert cancelled.json["waited_for_by"] == [second, third]
    assert f"goal {third} waits for it, and can never start: Third." in cancelled.err
    box.cli("goals", "cancel", third)
    assert "waits for it" not in box.cli("goals", "cancel", apart).err
