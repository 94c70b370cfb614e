"""Goals in review, and a plain remote to publish them to."""

from support.delivery.goals import shell_goals
from support.delivery.worker import add, stored

EACH_ROUND = 'echo "$ROUND" > work.txt'


def plain_remote(box, url=None):
    """Add `origin`, a bare repository that has main, and return a function that lists its refs."""
    bare = box.root / "remote.git"
    box.git("init", "-q", "--bare", "-b", "main", bare)
    box.git("remote", "add", "origin", url or bare)
    box.git("push", "-q", "origin", "main")

    def refs():
        listed = box.git("for-each-ref", "--format=%(refname) %(objectname)", cwd=bare)
        return dict(row.split() for row in listed.splitlines())

    return refs


def judged(box, *flags, implement=EACH_ROUND, request="Do the work.", **settings):
    """Take a new goal to review, and return it as stored."""
    shell_goals(box, implement, **settings)
    goal_id = add(box, request, *flags)
    box.cli("goals", "work")
    return stored(box, goal_id)


def judged_again(box, goal):
    """Decline the goal, take it to review again, and return its new candidate."""
    box.cli("goals", "decline", goal["goal_id"], "--reason", "Once more.")
    box.cli("goals", "work")
    return candidate(stored(box, goal["goal_id"]))


def candidate(goal):
    return goal["rounds"][-1]["commit"]


def publish(box, *flags, **options):
    return box.cli("goals", "publish", "last", *flags, **options)
