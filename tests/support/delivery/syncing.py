"""Publish a goal on the mock forge, and sync it."""

from support.delivery.goals import shell_goals
from support.delivery.worker import add, stored

EACH_ROUND = 'echo "$ROUND" > "round-$ROUND.txt"'


def published(box, implement=EACH_ROUND, **settings):
    """Return the id of a goal whose pull request is open."""
    shell_goals(box, implement, **settings)
    goal_id = add(box)
    box.cli("goals", "work", "--publish")
    return goal_id


def synced(box, goal_id, *flags, code=0):
    """Sync the goal, and return it as stored, with the command's `note` for it."""
    report = box.cli("goals", "sync", goal_id, "--json", *flags, code=code).json
    return stored(box, goal_id) | {"note": report["notes"].get(goal_id, "")}


def all_prompts(box):
    return "\n".join(path.read_text() for path in box.notes.glob("*-[0-9]*"))


def files_on(forge, revision):
    return forge.repository.git("ls-tree", "-r", "--name-only", revision).split("\n")
