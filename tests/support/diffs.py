"""Shorthand for the tests that compare runs."""


def scripted(box, name="a", **script):
    box.settings({f"agents/{name}.yaml": {"runtime": "scripted", "script": script}})


def workflow(box, *steps, name="w", **fields):
    box.settings({f"workflows/{name}.yaml": {"steps": list(steps), **fields}})


def by_name(differences):
    return {difference["what"]: difference for difference in differences}
