"""Advice about goals that follow their pull requests."""

from support.advice import follows
from support.delivery.goals import shell_goals
from support.delivery.syncing import EACH_ROUND
from support.delivery.worker import kinds, stored
from support.fakes.claude_turns import gate


@follows(
    "cli/commands/goals/sync.py run: agister goals publish",
    "cli/commands/goals/sync.py run: agister goals sync",
    "operations/goal_work.py _published: agister goals publish",
    "delivery/goals/syncing/sync.py _answer: git push",
    "delivery/goals/syncing/sync.py _require_round: agister goals sync",
)
def test_a_goal_gets_past_a_deleted_branch_the_cap_and_an_interruption(box, user, forge):
    shell_goals(box, EACH_ROUND, max_sync_rounds=1)
    goal_id = user.types("goals", "add", "Do the work.").out.strip()
    user.types("goals", "work")
    none, unpublished = user.types("goals", "sync"), user.types("goals", "sync", goal_id, code=64)
    user.follows(unpublished.text, "agister goals publish")
    user.follows(none.text, "agister goals publish", fill={"GOAL": goal_id})

    forge.face.closes_with_its_branch = False
    forge.delete_branch(forge.pull.branch)
    forge.comment(forge.pull, "Change it.")
    user.follows(user.types("goals", "sync").text, "git push")

    (box.notes / "implement.sh").write_text(f'echo $$ > "$NOTES/started"; {gate("open")}')
    syncing = user.start("goals", "sync", "--max-cost", "9.5")
    box.note("started")
    syncing.process.terminate()
    stopped = syncing.finish(2).err
    assert "--max-cost 9.5" in stopped
    (box.notes / "implement.sh").write_text(EACH_ROUND)
    forge.comment(forge.pull, "And again.")
    user.follows(user.follows(stopped, "agister goals sync"), "agister goals sync --more-rounds")
    goal = stored(box, goal_id)
    assert kinds(goal) == ["request", "feedback", "feedback"]
    assert forge.pull.head == goal["rounds"][2]["commit"]


@follows("operations/goal_work.py _note: agister goals publish")
def test_a_strangers_issue_is_published_only_by_a_person(box, user, forge):
    shell_goals(box)
    number = forge.issue(author="stranger").number
    goal_id = user.types("goals", "add", "--issue", str(number)).out.split()[0]
    passed_over = user.types("goals", "work", "--publish").text
    assert ("a stranger asked" in passed_over, forge.pulls) == (True, {})
    assert f"goals publish {goal_id}" in user.types("goals", "show", goal_id).out
    user.follows(passed_over, "agister goals publish")
    assert forge.pull.head == stored(box, goal_id)["rounds"][0]["commit"]
