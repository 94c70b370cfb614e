"""Make a history to mine, and score a mined experiment with the real fixes and with no work."""

import subprocess

import yaml

FILE = ".agister/experiments/mined.yaml"
_APPLY = "import json, sys; sys.stdout.write(json.load(sys.stdin)['patch'])"


def commit(box, message, files):
    box.files(files)
    box.git("add", "-A", "--", ".", ":!.agister")
    box.git("commit", "-q", "-m", message)
    return box.git("rev-parse", "HEAD")


def mined(box):
    return yaml.safe_load((box.repo / FILE).read_text())


def codes(report):
    return {each["subject"]: each["code"] for each in report["dropped"]}


def replay_experiment(box, **fields):
    """Write `replay`: the mined tasks, for a variant that applies each fix and one that is idle."""
    experiment = mined(box) | fields
    for task in experiment["tasks"]:
        diff = ["git", "diff", "--binary", task["base"], task["solution"]]
        patch = subprocess.check_output(diff, cwd=box.repo, env=box.env, text=True)
        task["text"]["patch"] = patch
    experiment["variants"] = {
        "real": {"command": f'python3 -c "{_APPLY}" | git apply'},
        "idle": {"command": "true"},
    }
    box.files({".agister/experiments/replay.yaml": experiment})


def scores(result):
    return {name: (each["passed"], each["tried"]) for name, each in result["variants"].items()}
