"""Workflows that work in forks."""

from support.control import LOG, WRITER, ask, workflow

# Picks the patch that has the text in $NOTES/prefer, and saves the message that it got.
JUDGE = f"""{LOG}; cat > "$NOTES/judged"; python3 - <<'END'
import json, os, re
notes = os.environ["NOTES"]
message, wanted = open(notes + "/judged").read(), open(notes + "/prefer").read()
patches = re.findall(r'<patch name="(\\w+)">(.*?)</patch>', message, re.S)
winner = next((label for label, patch in patches if wanted in patch), "none")
print(json.dumps({{"winner": winner, "reason": "It reads best."}}))
END
"""


def writer(box, node, script, **fields):
    """Return a writing ask step whose agent, named `<node>-agent`, is that script."""
    box.agent(f"{node}-agent", f"{LOG}; {script}\necho {node} is done")
    return ask(node, f"{node}-agent", **WRITER, **fields) | {"ask": "Mend the paging."}


def judged_by(box, preferred):
    box.agent("judge", JUDGE)
    (box.notes / "prefer").write_text(preferred)
    return "judge"


def best_of(box, *tries, after=(), **fields):
    workflow(box, {"node": "fix", "best_of": {"steps": tries, **fields}}, *after)


def verdicts(done):
    (selection,) = done.record["selections"]
    return {each["step"].removeprefix("fix/"): each["verdict"] for each in selection["tries"]}


def checkouts(box):
    return sorted(path.name for path in box.home.glob("forks/*/*"))


def git_state(box):
    """Return what no fork may change of the user's repository."""
    files = ((box.repo / ".git" / name).read_bytes() for name in ("HEAD", "config", "index"))
    return box.git("for-each-ref"), box.git("stash", "list"), box.git("worktree", "list"), *files
