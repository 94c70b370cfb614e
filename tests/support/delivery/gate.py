"""Run the gate on the shipped examples, with a fake agent that plays each role's turns in order."""

import json
import sys

from agister.operations.setting_up.init import plan_examples
from agister.settings.install import write_files

AGENT = """
import json, os, subprocess, sys
from pathlib import Path
notes, message = Path(os.environ["NOTES"]), sys.stdin.read()
fields = json.loads(Path(os.environ["AGISTER_OUTPUT_SCHEMA"]).read_text())["properties"]
roles = {"open": "implement", "items": "judge", "conflict": "advisor", "findings": "reviewer"}
role = next(role for field, role in roles.items() if field in fields)
if role == "reviewer":
    if (notes / "fault").exists() and (notes / "lens").read_text() in message:
        sys.exit(int((notes / "fault").read_text()))
    turn = {"summary": "Fine.", "findings": []}
else:
    number = len(list(notes.glob(role + "-*")))
    (notes / f"{role}-{number}").write_text(message)
    turn = json.loads((notes / "turns.json").read_text())[role][number]
subprocess.run(turn.pop("sh", ":"), shell=True, check=True)
print(json.dumps(turn))
"""
ISSUE = '# Say hello\n\n## Open\n\n````sh\necho "${hi}"\n````\n```\n## Goal\n'


def work(sh="echo more >> a.txt", files=("a.txt",), points=()):
    """Return an implementer's turn, which runs `sh` and reports these files and open points."""
    return {"sh": sh, "summary": "Done.", "files_changed": list(files), "open": list(points)}


def item(title, severity="major", ruling="fix"):
    texts = {"reason": 'It "breaks".\n```\n## Open', "action": f"Mend {title}.", "raised_by": []}
    return {"title": title, "severity": severity, "ruling": ruling, "file": "a.txt", **texts}


def ruled(*items):
    """Return a judge's turn with these items."""
    return {"verdict": "approve", "summary": "Read.", "items": list(items)}


def advice(conflict=None):
    """Return an advisor's turn."""
    return {"title": "Use French", "decision": "Say bonjour.", "reason": "R.", "conflict": conflict}


def set_up(box, **turns):
    write_files(box.home, plan_examples(box.home, "claude").result())
    agent = {"runtime": "command", "command": [sys.executable, "-ISc", AGENT], "capacity_waits": []}
    box.settings({"agents/default.yaml": agent, "agents/codex.yaml": agent})
    box.files({".agister/verifies/repo.yaml": {"command": "true"}, "issue.md": ISSUE.encode()})
    (box.notes / "turns.json").write_text(json.dumps(turns))


def fail_one_reviewer(box, exit_code):
    (box.notes / "lens").write_text((box.home / "prompts/lens_design.md").read_text()[:40])
    (box.notes / "fault").write_text(str(exit_code))


def gate(box, *flags, code=0, **options):
    return box.cli("gate", "--issue", "issue.md", "--json", *flags, code=code, **options).json


def roles(summary):
    return [run["role"] for run in summary["runs"]]
