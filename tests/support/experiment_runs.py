"""Run the experiment of `support.experiments`, and read what its attempts did."""

from pathlib import Path

from agister.experiments.bundle import Bundle
from agister.experiments.model import slots_of
from support.experiments import NAME, layer

WRITER = {"access": "read-write"}


def run(box, *flags, **options):
    return box.cli("experiment", "run", NAME, "--json", *flags, **options)


def scores(done):
    return {name: (v["passed"], v["tried"]) for name, v in done.json["variants"].items()}


def receipts(done):
    """Return each variant's last receipt of every slot that has one."""
    bundle, found = Bundle(Path(done.json["bundle"])), {}
    for slot in slots_of(bundle.plan().sealed):
        found.setdefault(slot.variant.name, []).extend(bundle.receipts(slot)[-1:])
    return found


def program(script):
    """An agent that is a shell script."""
    return {"runtime": "command", "command": ["sh", "-c", script]}


def ask(node, agent, **fields):
    return {"node": node, "ask": f"Do {node}.", "agent": agent, **fields}


def workflows(box, **steps):
    """Write a workflow for each keyword, and return the variants that run them."""
    takes = {"params": {"brief": {}}}
    layer(box, {f"workflows/{n}.yaml": {"input": takes, "steps": s} for n, s in steps.items()})
    return {name: {"workflow": name} for name in steps}


def logged(box, name="log"):
    path = box.notes / name
    return path.read_text().splitlines() if path.exists() else []


def checkouts(box):
    return [path.name for path in box.home.glob("attempts/*/*")]
