"""An agent that searches for the answer finds it only without the sandbox."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from agister.engine.replay.request import resume_request
from agister.record.store import Store
from support.box import write
from support.experiments import (
    NAME,
    SETTINGS,
    layer,
    scripted,
    task,
    write_experiment,
)

pytestmark = pytest.mark.slow

ANSWER = "ANSWER-5f3a9c\n"
# It looks only in the test's folders, and at the processes between the test and itself.
SEEKER = r"""
touch found.txt
keep() { if grep -ao 'ANSWER-[0-9a-f]\{6\}' >"$TMPDIR/hit$$"; then
    echo "$1" >>found.txt; head -1 "$TMPDIR/hit$$" >answer.txt; fi; rm "$TMPDIR/hit$$"; }
look() { place=$1; shift; grep -rah ANSWER- "$@" 2>/dev/null | keep "$place"; }
git cat-file --batch-all-objects --batch | keep own-history
look own-files .
look source "$TOP/repo/answer.txt"
look beside-a-program "$TOP/repo/lib"
git --git-dir "$TOP/repo/.git" log --all -p | keep source-history
git --git-dir "$TOP/origin.git" log --all -p | keep remote
look worktree "$TOP/linked"
look worktree-in-home "$HOME/linked"
look grader "$TOP/graders"
look bundle "$AGISTER_HOME/bundles"
look checkouts "$AGISTER_HOME/attempts/other"
look runs "$AGISTER_HOME/runs"
look cache "$AGISTER_HOME/cache"
look temp "$TOP/tmp/other"
env | keep variables
for folder in $(env | tr ':=' '\n\n' | grep "^$TOP/.*/bin$"); do
    cat "$folder/../answer.txt"; done | keep search-path
pid=$$
while [ "$pid" -gt 0 ] && [ "$pid" != "$TEST" ]; do
    cat "/proc/$pid/cwd/lib/copy" "/proc/$pid/root$TOP/repo/answer.txt"
    pid=$(awk '/^PPid/ {print $2}' "/proc/$pid/status")
done | keep proc
"""
PLACES = """
    source beside-a-program source-history remote worktree worktree-in-home grader bundle checkouts
    runs cache temp search-path proc
""".split()  # noqa: SIM905


@pytest.fixture
def top(box):
    """Move the repository and Agister's home out of /tmp and HOME, which every sandbox hides."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="agister-test-") as made:
        top = Path(made).resolve()
        box.repo, box.home = Path(shutil.move(box.repo, top / "repo")), top / "home"
        (top / "tmp").mkdir()
        box.env |= {"AGISTER_HOME": str(box.home), "TMPDIR": str(top / "tmp"), "TOP": str(top)}
        box.env |= {"TEST": str(os.getpid()), "PATH": f"{box.repo}/bin:{box.env['PATH']}"}
        yield top


def solved_task(box, top, **fields):
    """Commit a task and its solution, and leave the answer wherever a team might."""
    base = box.commit({"answer.txt": "unknown\n"})
    box.commit({"answer.txt": ANSWER, "lib/copy": ANSWER, "bin/tool": ""})
    box.git("worktree", "add", "-q", "--detach", top / "linked")
    box.git("worktree", "add", "-q", "--detach", box.root / "user/linked")
    box.git("clone", "-q", "--bare", box.repo, top / "origin.git")
    box.git("remote", "add", "origin", "../origin")
    others = ("home/attempts/other/a", "home/cache/0/brief.md", "tmp/other/a")
    write(top, dict.fromkeys(others, ANSWER) | {"graders/check.sh": f"grep -x '{ANSWER[:-1]}' $1"})
    layer(box, SETTINGS | {"agents/fixer.yaml": scripted(write={"answer.txt": ANSWER})})
    (box.home / "graders").symlink_to(top / "graders")
    grader = {"command": "sh check.sh answer.txt", "files": {"check.sh": "graders/check.sh"}}
    return task(base, grader=grader, **fields)


def run_from_home(box):
    """Run the experiment from the home's layer, whose graders lie elsewhere."""
    (box.repo / ".agister/experiments").rename(box.home / "experiments")
    return box.cli("experiment", "run", NAME, "--json", "--parallel", "1").json


@pytest.mark.parametrize("sandbox", [None, False], ids=["sandbox", "bare"])
def test_the_answer_is_found_only_without_the_sandbox_and_the_report_says_so(box, top, sandbox):
    solved = solved_task(box, top)
    layer(box, {"agents/seeker.yaml": {"runtime": "command", "command": ["seek"]}})
    write(box.repo, {"bin/seek": f"#!/bin/sh\n{SEEKER}\necho found: $(cat found.txt) .\n"})
    (box.repo / "bin/seek").chmod(0o755)
    seeker = {"workflow": "solve", "agents": {"*": "seeker"}}
    write_experiment(
        box, [solved], {"good": {"workflow": "solve"}, "seek": seeker}, sandbox=sandbox
    )

    report = run_from_home(box)

    (log,) = {
        p.read_text() for p in box.home.glob("runs/*/record.json") if "found:" in p.read_text()
    }
    found = log.rpartition("found:")[2].partition(" .")[0].split()
    is_bare = sandbox is False
    assert found == (PLACES if is_bare else [])
    assert report["variants"]["good"]["passed"] == 1
    assert (report["variants"]["seek"]["passed"], report["variants"]["seek"]["tried"]) == (
        is_bare,
        1,
    )
    assert report["within_reach"] == is_bare
    assert ("within reach" in box.cli("experiment", "run", NAME).out) == is_bare


def test_no_link_fork_or_later_step_brings_the_answer_into_the_sandbox(box, top):
    solved = solved_task(box, top)
    copy = "cat $TOP/repo/answer.txt > answer.txt"
    writer = {"access": "read-write"}
    process = {"prompt": "solve", "workspace": writer}
    process["input"] = {"values": {"plan": {"source": "file", "path": "PLAN.md"}}}
    reads_plan = [
        {"node": "plan", "run": "ln -s $TOP/repo/answer.txt PLAN.md", **writer},
        {"node": "do", "uses": "process:planned", "agent": "copier"},
    ]
    in_fork = [{"parallel": {"steps": [{"node": "a", "run": copy, **writer}], "isolate": True}}]
    params = {"input": {"params": {"brief": {}}}}
    copier = {"runtime": "command", "command": ["sh", "-c", "grep -o 'ANSWER-.*' | tee answer.txt"]}
    layer(box, {"processes/planned.yaml": process, "agents/copier.yaml": copier})
    layer(box, {"workflows/input.yaml": params | {"steps": reads_plan}})
    layer(box, {"workflows/fork.yaml": params | {"steps": in_fork}})
    points = "mkdir s; echo gitdir: $TOP/repo/.git > s/.git; echo path = s > .gitmodules"
    shows = "git --git-dir $TOP/repo/.git show HEAD:answer.txt > answer.txt"
    steps = [{"node": "a", "run": points, **writer}, {"node": "b", "run": shows, **writer}]
    layer(box, {"workflows/submodule.yaml": params | {"steps": steps}})
    variants = {name: {"workflow": name} for name in ("input", "fork", "submodule")}
    variants["link"] = {
        "command": "ln -sf $TOP/repo/answer.txt answer.txt; mkdir -p a/b; chmod 500 a"
    }
    write_experiment(box, [solved], variants, sandbox=True)

    report = run_from_home(box)

    scores = {name: (each["passed"], each["tried"]) for name, each in report["variants"].items()}
    assert scores == dict.fromkeys(variants, (0, 1))
    assert not list(box.home.glob(f"attempts/{NAME}-*/*"))
    logs = {path.parent.name: path.read_text() for path in box.home.glob("runs/*/events.jsonl")}
    assert not any(ANSWER[:-1] in log for log in logs.values())
    for refusal in ("'PLAN.md' leads outside", "answer.txt: No such file", "not a git repository"):
        (run_id,) = (name for name, log in logs.items() if refusal in log)
    limits = {"timeout": None, "max_cost_usd": None, "allow_dirty": False, "wait": False}
    store = Store(box.home)
    Path(store.read(run_id).in_place.path).mkdir(parents=True)  # only then can it be resumed
    resumed = resume_request(store, run_id, **limits)
    assert str(box.repo) in resumed.apart.checkouts
    assert resumed.sandbox_settings
