"""Write a workflow of steps, run it, and read its statuses and events."""


def walk(box, workflow, *args, code=0, **options):
    """Save this document as workflow `w`, and run it."""
    box.settings({"workflows/w.yaml": workflow})
    return box.run(*args, code=code, **options)


def statuses(done):
    return {state["step"]: state["status"] for state in done.record["steps"]}


def told(done, kind, *fields):
    """List each event of a kind as a tuple of its step and those fields."""
    return [(event["step"], *map(event.get, fields)) for event in done.events(kind)]
