"""A tiny repository with scripted agents and an experiment.

Task `answer` wants `answer.txt` to say 42. Agent `fixer` writes that for $0.25, and `idler` does
nothing for $0.10. Variant `good` runs the first and `idle` the second, both by workflow `solve`.
"""

from pathlib import Path

from agister.experiments.bundle import Bundle
from support.box import write

NAME = "trial"
CHECK = "grep -qx 42 answer.txt\n"
VARIANTS = {
    "idle": {"workflow": "solve", "agents": {"*": "idler"}},
    "good": {"workflow": "solve"},
}


def scripted(**scene):
    """An agent that plays this scene at any step."""
    return {"runtime": "scripted", "script": {"*": [{"answer": "Done.", **scene}]}}


SETTINGS = {
    "agents/fixer.yaml": scripted(write={"answer.txt": "42\n"}, cost_usd=0.25),
    "agents/idler.yaml": scripted(cost_usd=0.1),
    "prompts/solve.md": "Do what the brief says.\n",
    "processes/solve.yaml": {
        "prompt": "solve",
        "input": {
            "params": {"brief": {}},
            "values": {"brief": {"source": "file", "path": "${param.brief}"}},
        },
        "workspace": {"access": "read-write"},
        "tools": {"require": ["repository.write"]},
    },
    "workflows/solve.yaml": {"call": {"node": "solve", "uses": "process:solve", "agent": "fixer"}},
    "graders/check.sh": CHECK,
}


def layer(box, files):
    """Write files in the repository's `.agister/`."""
    write(box.repo / ".agister", files)


def task(base, name="answer", **fields):
    grader = {"command": "sh check.sh", "files": {"check.sh": "graders/check.sh"}}
    text = {"brief": "Make answer.txt say 42"}
    return {"name": name, "base": base, "text": text, "grader": grader} | fields


def write_experiment(box, tasks, variants=VARIANTS, name=NAME, **fields):
    """Write the experiment's file. It has no sandbox unless told; None is the product's default."""
    document = {"tasks": tasks, "variants": variants, "sandbox": False} | fields
    layer(box, {f"experiments/{name}.yaml": document})


def tiny_repository(box):
    """Commit the base, write the settings without committing them, and return the base's id."""
    base = box.commit({"answer.txt": "41\n"})
    layer(box, SETTINGS)
    return base


def tiny_experiment(box, variants=VARIANTS, *, tasks=1, **fields):
    """Set all that up as experiment `trial`. Further tasks are `answer2` and so on."""
    base = tiny_repository(box)
    names = ["answer", *(f"answer{number}" for number in range(2, tasks + 1))]
    write_experiment(box, [task(base, name) for name in names], variants, **fields)
    return base


def prepared(box, name=NAME, **options):
    """Run `experiment prepare`, and return the bundle and its plan."""
    report = box.cli("experiment", "prepare", name, "--json", **options).json
    bundle = Bundle(Path(report["bundle"]))
    return bundle, bundle.plan()
