"""Which images a run, a goal and the gate read, and which turns they go with."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from agister.common.files import digest
from support.box import write
from support.delivery import gate
from support.delivery.goals import shell_goals
from support.images import images_in, png

# Speaks as Claude Code does, and notes what each step was sent. `$NOTES/fail` fails step `last`.
CLAUDE = f"""#!{sys.executable} -IS
import json, os, sys
from pathlib import Path
if "--version" in sys.argv:
    sys.exit(print("2.1.358"))
notes, step = Path(os.environ["NOTES"]), os.environ["AGISTER_STEP"]
with (notes / "sent").open("a") as sent:
    print(json.dumps([step, sys.stdin.read()]), file=sent)
if step == "last" and (notes / "fail").exists():
    sys.exit(1)
print(json.dumps(dict(type="system", subtype="init", session_id="s")))
answer = f"![]({{notes}}/private.png)"
print(json.dumps(dict(type="result", subtype="success", is_error=False, result=answer)))
"""
[SAMPLE] = (Path(__file__).parents[1] / "fixtures").glob("images-v1/*")


@pytest.fixture
def box(box):
    box.program("claude", CLAUDE)
    write(box.notes, {"private.png": png(99)})
    brief = {"source": "file", "path": "${param.brief}"}
    steps = [
        {"node": "first", "ask": "${value.brief}", "agent": "a"},
        {"node": "other", "ask": "Go on from ${steps.first.output}", "agent": "a"},
        {"node": "last", "ask": "Again: ${value.brief}", "agent": "a"},
    ]
    inputs = {"params": {"brief": {}}, "values": {"brief": brief}}
    workflow = {"input": inputs, "steps": steps}
    box.settings({"agents/a.yaml": {"runtime": "claude-code"}, "workflows/w.yaml": workflow})
    return box


def sent(box):
    """Return the images that each step was sent since the last look."""
    path = box.notes / "sent"
    lines = path.read_text().splitlines() if path.exists() else []
    path.unlink(missing_ok=True)
    return {step: images_in(message) for step, message in map(json.loads, lines)}


def given(record):
    return [[i["identity"] for i in c["inputs"] if i["source"] == "image"] for c in record["calls"]]


@pytest.mark.slow
def test_links_as_people_write_them_give_images_or_warnings(box):
    good = ["a.png", "b c.png", "Screen Shot.png", "é.png", "tag.png", "ref.png", "a_b.png"]
    box.files({f"briefs/{name}": png(n) for n, name in enumerate(good)})
    box.commit({"root.png": png(7), "text.png": "not an image", "big.png": png(1) + bytes(4 << 20)})
    write(box.notes, {"far.png": png(8)})
    os.mkfifo(box.notes / "pipe.png")
    text = f"""
        ![one](a.png "title") ![again](a.png) ![](b%20c.png) ![](Screen Shot.png) ![](<é.png>)
        <img width=9 src="tag.png"> ![x][r] ![](a\\_b.png) ![](root.png) ![](file://{box.notes}/far.png)
        ![](gone.png) ![](text.png) ![](big.png) ![]({box.notes}/pipe.png) ![](http://127.0.0.1/a.png)
        `![]({box.notes}/private.png)` <!-- ![]({box.notes}/private.png) --> [a link](private.png)

        [r]: ref.png
    """
    box.files({"briefs/brief.md": text})
    box.files({"briefs/brief.md": (box.repo / "briefs/brief.md").read_text().encode("utf-16")})

    done = box.run("--param", "brief=briefs/brief.md")

    images = sent(box)
    assert images["first"] == images["last"] == [png(n) for n in range(9)]
    assert png(99) not in images["other"]  # an agent's answer links to it
    causes = ("does not exist", "not a PNG", "3.75 MiB", "not a regular file", "not fetched")
    warnings = [each for each in done.json["warnings"] if "image" in each]
    assert all(cause in warning for cause, warning in zip(causes, warnings, strict=True))
    kept = [(done.folder / image["file"]["path"]).read_bytes() for image in done.record["images"]]
    assert kept == images["first"]


@pytest.mark.slow
def test_links_as_other_programs_write_them_give_images(box):
    links = {
        "Screenshot (12).png": "![](Screenshot (12).png)",
        "my shot.png": '![a](my shot.png "A title")',
        "Pasted image 1.png": "![[Pasted image 1.png|300]]",
        "img/w.png": "![](img\\w.png)",
        "raw.png": "![](raw.png?raw=true)",
        "dark.png": "![](dark.png#gh-dark-mode-only)",
        "bug#1.png": "![](bug#1.png)",
    }
    box.commit({name: png(n) for n, name in enumerate(links)} | {"escaped.png": png(50)})
    box.files({"brief.md": " ".join([*links.values(), "\\![](escaped.png)"])})
    box.run("--param", "brief=brief.md")
    assert sent(box)["first"] == [png(n) for n in range(len(links))]


@pytest.mark.slow
def test_piped_text_names_no_image_outside_the_worktree_and_limits_hold(box):
    box.commit({f"{n}.png": png(n) for n in range(21)})
    (box.repo / "link.png").symlink_to(box.notes / "private.png")
    box.files({".git/hidden.png": png(98)})
    outside = (box.notes / "private.png", "link.png", ".git/hidden.png")
    text = " ".join(f"![]({name})" for name in (*outside, *(f"{n}.png" for n in range(21))))

    for source in ("-", "/dev/stdin"):
        done = box.run("--param", f"brief={source}", stdin=text)

        assert sent(box)["first"] == [png(n) for n in range(20)]
        assert sum("outside the worktree" in each for each in done.json["warnings"]) == 3
        assert any("20.png or any after it" in each for each in done.json["warnings"])


@pytest.mark.slow
def test_a_resume_keeps_the_image_and_a_reuse_reruns_only_what_saw_a_changed_one(box):
    box.files({"brief.md": "![](shot.png)", "shot.png": png(1)})
    write(box.notes, {"fail": ""})
    box.run("--param", "brief=brief.md", code=1)
    assert sent(box) == {"first": [png(1)], "other": [], "last": [png(1)]}
    write(box.notes, {"fail": None})
    box.files({"brief.md": f"![](shot.png) ![]({box.notes}/private.png)", "shot.png": png(2)})

    box.cli("runs", "resume", "last")
    assert sent(box) == {"last": [png(1)]}

    box.files({"brief.md": "![](shot.png)"})
    box.run("--reuse", "last")
    assert sent(box) == {"first": [png(2)], "last": [png(2)]}

    box.files({"shot.png": None})
    done = box.run("--reuse", "last")
    assert sent(box) == {}
    assert any("earlier run's copy" in each for each in done.json["warnings"])

    box.cli("runs", "verify", "last")
    box.cli("runs", "export", "last", "--redact", "--to", box.notes)
    box.cli("runs", "verify", box.notes / done.id)
    [copy] = box.notes.glob("*/artifacts/image-*")
    assert b"PNG" not in copy.read_bytes()


def test_a_stored_run_gives_its_image_to_a_reuse(box):
    box.run("--reuse", shutil.copytree(SAMPLE, box.notes / SAMPLE.name), "--model", "other")

    assert sent(box)["first"] == [png(1)]


@pytest.mark.slow
def test_a_goal_keeps_its_image_and_a_runtime_without_images_only_warns(box):
    shell_goals(box)
    write(box.notes, {"shot.png": png(1)})
    added = box.cli("goals", "add", f"Like ![]({box.notes}/shot.png), not ![](gone.png)")
    assert "gone.png" in added.err
    write(box.notes, {"shot.png": None})

    worked = box.cli("goals", "work")

    assert "the runtime command takes no images" in worked.out + worked.err
    assert box.cli("goals", "show", "last", "--json").json["status"] == "review"
    records = [json.loads(path.read_text()) for path in box.home.glob("runs/*/record.json")]
    seen = [given(record) for record in records if record["calls"][0]["kind"] == "call"]
    assert seen == [[[digest(png(1))]]] * 4


@pytest.mark.slow
def test_the_gate_hands_its_untracked_image_to_every_agent_and_commits_none(box):
    finding = gate.item(f"![]({box.notes}/private.png)")
    revise = gate.ruled(finding) | {"verdict": "revise"}
    gate.set_up(box, implement=[gate.work()] * 2, judge=[revise, gate.ruled()])
    box.files({"issue.md": "Like ![](shot.png), not ![](gone.png)", "shot.png": png(1)})

    done = box.cli("gate", "--issue", "issue.md", "--json")

    assert "gone.png" in done.err
    assert gate.roles(done.json) == ["implement", "review", "fix", "review"]
    for run in done.json["runs"]:
        record = box.cli("runs", "show", run["run_id"]).json
        assert {tuple(each) for each in given(record)} == {(digest(png(1)),)}
    assert "shot.png" not in box.git("ls-files")

    box.files({"shot.png": None, "issue.md": None})
    box.settings({"agents/default.yaml": {"runtime": "claude-code"}})
    fix = box.cli("runs", "fix", done.json["runs"][1]["run_id"], "--again", "--detach", "--json")
    assert fix.id, fix.out
    box.cli("runs", "watch", fix.id, code=None)
    assert list(sent(box).values()) == [[png(1)]]
