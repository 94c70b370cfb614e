"""Add goals, work on them, and read the results."""

import json

from support.box import events_in


def add(box, request="Do the work.", *flags):
    return box.cli("goals", "add", request, *flags).out.strip()


def stored(box, goal_id):
    return json.loads((box.home / "goals" / goal_id / "goal.json").read_text())


def statuses(goal):
    return [step["status"] for step in goal["history"]]


def kinds(goal):
    return [round["kind"] for round in goal["rounds"]]


def turns(box):
    """Return the step of each turn that an agent started, in all runs, sorted."""
    folders = (box.home / "runs").glob("2*")
    return sorted(event["step"] for run in folders for event in events_in(run, "TURN_STARTED"))


def merges(box):
    return box.git("reflog", "--format=%gs", "HEAD").count("accept goal")


def held_until(box, name):
    """Return a command that writes `$NOTES/started`, and waits for `$NOTES/<name>`."""
    notes = box.notes
    return f"echo $$ > {notes}/started; until test -e {notes}/{name}; do sleep 0.05; done"


def on_the_candidate(command):
    """Return a check that runs `command` on the agent's work, but not on the base commit."""
    return f"test ! -e work.txt || {{ {command}; }}"


def worked(box, *flags, code=0, **options):
    """Add a goal, work on it, and return it as stored."""
    goal_id = add(box)
    box.cli("goals", "work", *flags, code=code, **options)
    return stored(box, goal_id)


def retried(box, *flags, code=0, **options):
    """Retry the last goal, work on it, and return it as stored."""
    goal_id = box.cli("goals", "retry", "last", "--json").json["goal_id"]
    box.cli("goals", "work", *flags, code=code, **options)
    return stored(box, goal_id)
