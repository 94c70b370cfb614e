"""What the demos of goals share: a home whose agent plays a story, and the real commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from agister.cli.commands.demo import scratch
from agister.cli.parser import Arguments
from agister.settings.install import write_files

Json = dict[str, Any]


def run_goals(
    args: Arguments, home: Path, root: Path, *words: str, program: Sequence[str] = ("agister",)
) -> None:
    scratch.run_command(args, home, root, "goals", *words, program=program)


def make_home(home: Path, story: Json) -> None:
    files = scratch.scripted_examples(home, "goals.yaml", "skills/goal_")
    agent = {"runtime": "scripted", "script": _script(story)}
    files["agents/scripted.yaml"] = yaml.safe_dump(agent, sort_keys=False).encode()
    write_files(home, files | {"verifies/repo.yaml": scratch.VERIFY})


def _script(story: Json) -> dict[str, list[Json]]:
    """Add to the story's default scenes one for each step of each round."""
    script: dict[str, list[Json]] = story["script"]
    for goal in story["goals"]:
        for number, round in enumerate(goal["rounds"], 1):
            cue = {"when": [round.get("when") or goal["request"], f"in round {number} of goal"]}
            plan = {"summary": "One step.", "checklist": [round["item"]]}
            evidence = f"See {', '.join(round['write'])}."
            done = {"summary": evidence, "items": {"*": {"outcome": "done", "evidence": evidence}}}
            script["plan"].append(cue | {"answer": plan})
            script["implement"].append(cue | {"write": round["write"], "answer": done})
            if "quality" in round:
                script["quality"].append(cue | {"answer": round["quality"]})
    return script
