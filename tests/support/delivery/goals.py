"""Settings and fake agents for the tests of goals."""

import sys

from support.box import write

ROLES = ("plan", "implement", "quality", "governance")
PLAN = {"answer": {"summary": "Planned.", "checklist": ["Do it."]}}
PASS = {"answer": {"summary": "Sound.", "verdict": "pass", "findings": []}}
ALL_DONE = {"*": {"outcome": "done", "evidence": "It is there."}}


def work(files, **scene):
    """Return a scene in which the implementer writes these files."""
    return {"write": files, "answer": {"summary": "Done.", "items": ALL_DONE}, **scene}


def fail(title, **scene):
    """Return a scene in which a reviewer fails the work with one finding."""
    finding = {"title": title, "file": None, "evidence": "Seen in the diff."}
    return {"answer": {"summary": "Not yet.", "verdict": "fail", "findings": [finding]}, **scene}


def in_round(number):
    """Return the text by which a scene's `when` matches that round."""
    return f"in round {number} of goal"


def set_up_goals(box, script=None, check="true", verify=None, **goals):
    """Bind a skill of each role's name to the scripted agent `player`, which passes everything.

    `script` replaces the scenes of steps: a role, or a gate such as `plan_exit`.
    """
    usual = {"plan": [PLAN], "implement": [work({"work.txt": "done\n"})], "*": [PASS]}
    bindings = {role: {"enter": [{"skill": role, "agent": "player"}]} for role in ROLES}
    write(box.home, {f"skills/{role}/SKILL.md": f"The method of {role}.\n" for role in ROLES})
    box.settings(
        {
            "agents/player.yaml": {"runtime": "scripted", "script": usual | (script or {})},
            "verifies/repo.yaml": {"command": check, **(verify or {})},
            "goals.yaml": goals | {"bindings": bindings | goals.get("bindings", {})},
        }
    )


SHELL_AGENT = """
import json, os, subprocess, sys
from pathlib import Path
notes, step, message = Path(os.environ["NOTES"]), os.environ["AGISTER_STEP"], sys.stdin.read()
schema = json.loads(Path(os.environ["AGISTER_OUTPUT_SCHEMA"]).read_text())
def fill(part):
    if "enum" in part:
        return part["enum"][0]
    if part["type"] == "object":
        return {name: fill(part["properties"][name]) for name in part["required"]}
    return ["x"] * part.get("minItems", 0) if part["type"] == "array" else "x"
answer = fill(schema)
(notes / f"{step}-{answer['round']}").write_text(message)
if (notes / f"{step}.sh").exists():
    env = os.environ | {"ROUND": str(answer["round"])}
    script = ["sh", "-e", notes / f"{step}.sh"]
    done = subprocess.run(script, env=env, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.returncode)
    answer |= {"commit_message": done.stdout} if done.stdout else {}
print(json.dumps(answer))
"""


def shell_goals(box, implement="echo done > work.txt", **options):
    """Set up goals in which every role passes, and Implement runs a script with `$ROUND` set.

    What the script prints is its `commit_message`. `$NOTES/<step>-<round>` gets each message.
    Another step runs `$NOTES/<step>.sh`, if a test writes that.
    """
    set_up_goals(box, **options)
    write(box.notes, {"implement.sh": implement})
    command = [sys.executable, "-ISc", SHELL_AGENT]
    box.settings({"agents/player.yaml": {"runtime": "command", "command": command}})


def hook(box, name, script, folder=".git/hooks"):
    write(box.repo, {f"{folder}/{name}": f"#!/bin/sh\n{script}\n"})
    (box.repo / folder / name).chmod(0o755)
