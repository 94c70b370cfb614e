"""Settings and agents that play goals."""

from support.box import write

ROLES = ("plan", "implement", "quality", "governance")
PLAN = {"answer": {"summary": "Planned.", "checklist": ["Do it."]}}
PASS = {"answer": {"summary": "Sound.", "verdict": "pass", "findings": []}}
ALL_DONE = {"*": {"outcome": "done", "evidence": "It is there."}}


def work(files, **scene):
    return {"write": files, "answer": {"summary": "Done.", "items": ALL_DONE}, **scene}


def fail(title, **scene):
    finding = {"title": title, "file": None, "evidence": "Seen in the diff."}
    return {"answer": {"summary": "Not yet.", "verdict": "fail", "findings": [finding]}, **scene}


def in_round(number):
    """For a scene's `when`."""
    return f"in round {number} of goal"


def set_up_goals(box, script=None, check="true", verify=None, **goals):
    """Binds a skill of each role's name to the scripted agent `player`, which passes everything.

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
