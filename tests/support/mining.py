"""Make a history to mine, and score a mined experiment with the real fixes and with no work."""

import subprocess

import yaml

FILE = ".agister/experiments/mined.yaml"
_PICK = "import json, sys; p = json.load(sys.stdin); sys.stdout.write(p['patches'][p['brief']])"


def commit(box, message, files):
    box.files(files)
    box.git("add", "-A", "--", ".", ":!.agister")
    box.git("commit", "-q", "-m", message)
    return box.git("rev-parse", "HEAD")


def mined(box):
    return yaml.safe_load((box.repo / FILE).read_text())


def codes(report):
    return {each["subject"]: each["code"] for each in report["dropped"]}


def use_replay_variants(box):
    """Give the mined tasks to a variant that applies each real fix, and to one that is idle."""
    experiment, patches = mined(box), {}
    for task in experiment["tasks"]:
        diff = ["git", "diff", "--binary", task["base"], task["solution"]]
        patch = subprocess.check_output(diff, cwd=box.repo, env=box.env, text=True)
        patches[task["text"]["brief"]] = patch
    experiment["variants"] = {
        "real": {"command": f'python3 -c "{_PICK}" | git apply', "params": {"patches": patches}},
        "idle": {"command": "true"},
    }
    box.files({FILE: experiment})


def scores(result):
    return {name: (each["passed"], each["tried"]) for name, each in result["variants"].items()}
